"""What the server's tests share."""

import os
import re

import pytest

import cbr

PROBLEM = {"bill_length_mm": 46, "island": "Dream"}
# Between two species, so that the answer has a rival.
CLOSE_CALL = {"island": "Dream", "bill_length_mm": 43.5, "flipper_length_mm": 195, "body_mass_g": 3900}
TOKEN = "sesame"
BEARER = {"authorization": f"Bearer {TOKEN}"}


def needed(program, name):
    """Skip a test whose program is missing, except in CI, where that is a failure."""
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name}")
    return program


def app_for(stored, **options):
    from cbr.server.app import create_app

    return create_app(cbr.Reasoner(cbr.CaseBase.open(stored)), **options)


def client_for(stored, **options):
    from fastapi.testclient import TestClient

    return TestClient(app_for(stored, **options), base_url="http://127.0.0.1")


def every_call(app):
    """The method and path of each route but the workbench's, with 1 for an id."""
    return sorted(
        {
            (method, re.sub("{id}", "1", route.path))
            for route in app.routes
            for method in getattr(route, "methods", ())
            if route.path != "/"
        }
    )


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def sign_in_solve_and_accept(page, url):
    from playwright.sync_api import expect

    page.goto(url)
    page.get_by_label("Token").fill(TOKEN)
    press(page, "Open")
    page.get_by_label("body_mass_g", exact=True).fill("6000")
    press(page, "Solve")
    expect(page.locator(".solution strong")).to_have_text("Gentoo")
    press(page, "Accept")
    expect(page.get_by_text("Retained as case 345.")).to_be_visible()
    assert page.evaluate("document.styleSheets[0].cssRules.length") > 10
