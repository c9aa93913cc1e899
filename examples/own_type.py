"""A new attribute type with its own measure: software versions, which are closer the later they differ."""

import cbr


@cbr.register_type
class Version(cbr.AttributeType):
    name = "version"
    expected = "a version such as 1.4.2"
    compound = True  # a value is a tuple

    def convert(self, value):
        parts = value.strip().removeprefix("v").split(".") if isinstance(value, str) else value
        major, minor, patch = map(int, parts)
        return major, minor, patch

    def measure(self, query, case):
        shared = 0
        while shared < 3 and query[shared] == case[shared]:
            shared += 1
        return shared / 3


reports = [
    {"release": "1.4.2", "system": "linux", "fix": "clear the cache"},
    {"release": "1.9.0", "system": "linux", "fix": "update the driver"},
    {"release": "2.4.2", "system": "linux", "fix": "reinstall"},
]
cases = cbr.CaseBase.in_memory(reports, solution="fix", types={"release": "version"})
proposal = cbr.Reasoner(cases, k=1).solve({"release": "v1.4.7", "system": "linux"})
print(proposal.solution, proposal.matches[0].local)
