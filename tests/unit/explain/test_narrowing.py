import pytest

from profready.explain import Explanation, causes_of
from profready.explain.narrowing import narrow
from profready.explain.render import document, text_lines

DENIED = causes_of("ERR_NVGPUCTRPERM")


def finding(check, status, cause=None, summary="as found"):
    return {"check": check, "status": status, "summary": summary, "source": None, "advice": None, "cause": cause}


def outcome(causes, *findings):
    narrowed = narrow(causes, findings)
    return [cause.id for cause, _ in narrowed.confirmed], [cause.id for cause in narrowed.unsettled]


@pytest.mark.parametrize(
    ("status", "named", "confirmed"),
    [
        ("pending", "modprobe-not-applied", ["modprobe-not-applied"]),
        ("drift", "counter-permission", ["counter-permission"]),
        ("note", "tegra-root-required", ["tegra-root-required"]),
        ("ok", None, []),
    ],
)
def test_the_finding_picks_among_the_causes_of_its_check(status, named, confirmed):
    assert outcome(DENIED, finding("counters", status, named)) == (confirmed, [])


@pytest.mark.parametrize("status", ["unknown", "skipped", "drift"])
def test_a_check_that_could_not_tell_rules_nothing_out(status):
    assert outcome(DENIED, finding("counters", status)) == ([], [cause.id for cause in DENIED])


def test_a_fault_of_another_kind_confirms_nothing():
    causes = causes_of("Unknown runtime API function index: 440")
    assert outcome(causes, finding("nsys", "manual", "importer-missing")) == ([], ["nsys-version-skew"])


def test_a_missing_ncu_is_settled_by_the_ncu_check():
    causes = causes_of("bash: ncu: command not found")
    missing = "tool-not-on-path"
    assert outcome(causes, finding("nsys", "ok"), finding("ncu", "manual", missing)) == ([missing], [])
    assert outcome(causes, finding("nsys", "manual", missing), finding("ncu", "ok")) == ([], [])


def test_a_container_is_judged_by_what_was_denied_in_it():
    causes = causes_of("Sampling Environment: Fail")
    assert outcome(causes, finding("counters", "manual", "container-privilege"), finding("cpu-sampling", "ok")) == (
        [],
        [],
    )


def test_causes_that_no_check_covers_stay():
    confirmed, unsettled = outcome(causes_of("No CUDA events collected"), finding("nsys", "ok"))
    assert not confirmed
    assert "fork-not-traced" in unsettled
    assert "nsys-version-skew" not in unsettled


def test_hosts_speak_in_their_own_words_and_alike_ones_once():
    pending = finding("counters", "pending", "modprobe-not-applied", "train\x1b[2J (pid 4242) holds it")
    hosts = [
        {"name": "fine", "error": None, "findings": [finding("counters", "ok")]},
        {"name": "gpu01", "error": None, "findings": [pending]},
        {"name": "gpu02", "error": None, "findings": [pending]},
    ]
    result = document(Explanation(DENIED, []), hosts)
    assert [(cause["id"], cause["summary"]) for cause in result["causes"]] == [(pending["cause"], pending["summary"])]
    text = "\n".join(text_lines(result))
    assert "gpu01, gpu02" in text
    assert text.count("train\\x1b[2J (pid 4242) holds it") == 1
