"""The workbench in a real headless Chromium."""

import re

from playwright.sync_api import expect

import cbr
from cbr.server.app import create_app
from tests.cbr.serving import CLOSE_CALL, press
from tests.shared_data import PENGUINS

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'


def solve(page, problem):
    for name, value in problem.items():
        page.get_by_label(name, exact=True).fill(str(value))
    press(page, "Solve")


def row_of(page, name):
    return page.get_by_role("row").filter(has=page.get_by_text(name, exact=True))


def test_ask_correct_retain_and_find_the_new_case_by_keyboard(page, serve, stored):
    page.goto(serve())
    page.get_by_label("island", exact=True).fill("Dream")
    page.get_by_label("bill_length_mm", exact=True).fill("long")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("bill_length_mm: expected a finite number")
    page.keyboard.press("Control+A")
    page.keyboard.type("50.05\n")
    expect(page.locator(".solution strong")).to_have_text("Chinstrap")
    expect(page.locator("table meter")).to_have_count(15)
    page.get_by_role("button", name="Correct").press("Enter")
    page.keyboard.press("Control+A")
    page.keyboard.type("King\n")
    expect(page.get_by_text("Retained as case 345.")).to_be_focused()
    press(page, "Solve")
    expect(page.locator(".solution strong")).to_have_text("King")
    assert cbr.CaseBase.open(stored)[345].history.corrected


def test_browse_edit_retire_and_restore(page, serve, stored):
    page.goto(serve() + "/#cases")
    press(page, "Next")
    expect(page.get_by_text("16–30 of 344 cases")).to_be_visible()
    page.get_by_label("Filter").fill("body_mass_g>6100")
    press(page, "Apply")
    press(page, "Edit case 170")
    page.get_by_label("year").fill("1999")
    press(page, "Save")
    expect(page.get_by_role("cell", name="1999")).to_be_visible()
    press(page, "Edit case 170")
    press(page, "Retire")
    expect(page.get_by_text("Retired case 170")).to_be_visible()
    page.get_by_label("Retired cases").check()
    press(page, "Restore case 170")
    expect(page.get_by_text("Restored case 170")).to_be_visible()
    assert cbr.CaseBase.open(stored)[170]["year"] == 1999


def test_check_maintain_undo_and_compare_behind_a_token(page, serve):
    page.goto(serve(CBR_TOKEN="sesame") + "/#health")
    page.get_by_label("Token").fill("sesame")
    press(page, "Open")
    press(page, "Run the check")
    expect(page.get_by_text("All is well.")).to_be_visible()
    page.get_by_label("Task").select_option("condense: auto")
    press(page, "Preview")
    page.get_by_role("button", name="Retire").click()
    expect(page.locator("#base")).not_to_contain_text("344 cases")
    press(page, "Undo")
    expect(page.locator("#base")).to_contain_text("344 cases")
    press(page, "Compare")
    expect(page.get_by_role("cell", name="piecewise")).to_be_visible()


def test_html_in_a_case_stays_text_and_a_narrow_screen_fits(page, serve, stored):
    with cbr.CaseBase.open(stored) as cases:
        cases.update(1, {"island": MARKUP, "species": MARKUP})
        cbr.rename_attribute(cases, "sex", MARKUP)
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(serve() + "/#ask")
    page.get_by_label("island", exact=True).fill(MARKUP)
    press(page, "Solve")
    for view, heading in (("Ask", "Most similar cases"), ("Cases", "Cases"), ("Health", "Overview")):
        page.get_by_role("link", name=view).click()
        expect(page.get_by_role("heading", name=heading, exact=True)).to_be_visible()
        expect(page.locator("td", has_text=MARKUP).first).to_be_visible()
        assert page.locator("img, b").count() == 0 and page.title() == "CoverCBR"
        assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_a_token_need_not_be_ascii(page, serve):
    page.goto(serve(CBR_TOKEN="sésame–1"))
    page.get_by_label("Token").fill("sésame–1")
    press(page, "Open")
    expect(page.locator("#base")).to_contain_text("344 cases")


def test_long_whole_numbers_are_shown_accepted_filtered_on_and_edited_unchanged(page, host):
    serial, code = 2**63 + 12345, 1234567890123456789
    model = cbr.Model(
        '[attributes]\nserial.type = "number"\ntags.type = "set"\npart = {type = "code", role = "solution"}'
    )
    cases = cbr.CaseBase.in_memory(model=model)
    cases.add({"serial": serial, "tags": [code], "part": code})
    page.goto(host(create_app(cbr.Reasoner(cases))))
    page.get_by_label("serial", exact=True).fill(str(serial))
    press(page, "Solve")
    expect(page.locator(".solution strong")).to_have_text(str(code))
    press(page, "Accept")
    expect(page.get_by_text("Retained as case 2.")).to_be_visible()
    assert (cases[2]["serial"], cases[2]["part"], cases[2].history.corrected) == (serial, code, False)

    page.get_by_role("link", name="Cases").click()
    page.get_by_label("Filter").fill(f"part={code}")
    with page.expect_request(re.compile(f"where=part%3D{code}")):
        press(page, "Apply")
    expect(page.get_by_role("cell", name=str(serial))).to_have_count(2)
    press(page, "Edit case 1")
    expect(page.get_by_label("tags")).to_have_value(f"[{code}]")
    expect(page.get_by_label("serial")).to_have_value(str(serial))
    page.get_by_label("serial").fill(str(serial + 1))
    press(page, "Save")
    expect(page.get_by_role("cell", name=str(serial + 1))).to_be_visible()
    assert cases[1].to_json() == {"serial": serial + 1, "tags": [code], "part": code}


def test_a_rejection_is_recorded_and_undone(page, serve, stored):
    page.goto(serve() + "/#ask")
    page.get_by_label("body_mass_g", exact=True).fill("6000")
    press(page, "Solve")
    press(page, "Reject")
    expect(page.get_by_text("The rejection is on record.")).to_be_focused()
    assert [each.solution for each in cbr.CaseBase.open(stored).rejections()] == [{"species": "Gentoo"}]
    press(page, "Undo")
    expect(page.get_by_text("Undone.")).to_be_visible()
    assert cbr.CaseBase.open(stored).rejections() == []


def test_k_is_sent_only_when_it_is_typed_and_a_verdict_repeats_the_query(page, host, penguins):
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.post_data_json))
    page.goto(host(create_app(cbr.Reasoner(penguins))))
    for problem in (CLOSE_CALL, {"Matches": 3}):
        solve(page, problem)
        press(page, "Reject")
        expect(page.get_by_text("The rejection is on record.")).to_be_visible()
    assert [body.get("k", "none") for body in sent] == ["none", "none", 3, 3]


def test_a_class_comes_with_its_rival_the_shares_and_the_odds(page, host, penguins):
    reasoner = cbr.Reasoner(penguins)
    proposal = reasoner.solve(CLOSE_CALL)
    (rival, chance), evidence = proposal.alternatives[1], proposal.evidence
    page.goto(host(create_app(reasoner)))
    solve(page, CLOSE_CALL)
    expect(page.locator(".rivals")).to_contain_text(f"Also possible: {rival['species']} ({chance:.0%})")
    shares = [f"{share:.0%}" for share in evidence["shares"][:5]]
    expect(row_of(page, "share of vote").get_by_role("cell")).to_have_text(["", *shares])
    against = f"× {1 / evidence['odds']['attributes']['island']:.2g}"
    expect(row_of(page, "island").first.get_by_role("cell")).to_have_text(["island", "Chinstrap", against])
    expect(page.locator(".warning")).to_have_count(0)


def test_a_number_comes_with_its_start_and_effects_and_no_rival(page, host):
    reasoner = cbr.Reasoner(cbr.CaseBase.in_memory(PENGUINS, solution="body_mass_g"))
    problem = {"flipper_length_mm": 233, "bill_depth_mm": 15}
    evidence = reasoner.solve(problem).evidence
    page.goto(host(create_app(reasoner)))
    solve(page, problem)
    expect(row_of(page, "the cases, on average")).to_contain_text(str(evidence["start"]))
    effect = evidence["effects"]["flipper_length_mm"]
    expect(row_of(page, "flipper_length_mm").first).to_contain_text(f"{effect:+g}")
    expect(page.locator(".rivals")).to_have_count(0)


def test_a_conflict_and_a_strange_value_stand_out_and_stay_text(page, host, penguins):
    penguins.add_many([CLOSE_CALL | {"species": name} for name in ("Adelie", "Adelie", MARKUP)])
    page.goto(host(create_app(cbr.Reasoner(penguins))))
    solve(page, CLOSE_CALL)
    expect(page.locator(".warning")).to_contain_text("disagree: 2 for Adelie")
    expect(page.locator(".rivals")).to_contain_text(MARKUP)
    assert page.locator("img, b").count() == 0
    solve(page, {"island": MARKUP})
    expect(page.locator("mark")).to_have_text(MARKUP)
    assert page.locator("img, b").count() == 0


def test_an_own_reusers_rival_needs_no_chance_and_its_evidence_any_shape(page, host, penguins):
    def reuse(problem, matches):
        alternatives = [({"species": name}, None) for name in ("King", "Emperor")]
        evidence = dict.fromkeys(["odds", "effects", "start", "shares", "voters", "strange", "conflict"], 3)
        return cbr.Proposal(
            problem=problem, solution={"species": "King"}, alternatives=alternatives, evidence=evidence
        )

    page.goto(host(create_app(cbr.Reasoner(penguins, reuse=reuse))))
    solve(page, CLOSE_CALL)
    expect(page.locator(".rivals")).to_have_text("Also possible: Emperor")
    expect(page.get_by_role("heading", level=2)).to_have_text(["Problem", "Answer", "Most similar cases"])
