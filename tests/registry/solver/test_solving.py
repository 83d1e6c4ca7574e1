"""The solver against brute force, on graphs small enough to try every combination."""

from itertools import product
from random import Random

import pytest

from skillsync.registry.revision import Revision
from skillsync.registry.solver import solving
from skillsync.registry.solver.graph import Unsolvable
from skillsync.skill.metadata.traits import Traits

LABELS = ("1.0.0", "1.9.0", "1.10.0", "2.0.0")
RANGES = {
    "": LABELS,
    "@^1": LABELS[:3],
    "@^1.9": LABELS[1:3],
    "@>=1.10": LABELS[2:],
    "@<1.10": LABELS[:2],
    "@^2": LABELS[3:],
    "@r1": LABELS[:1],
}


class FakeRegistry:
    """As much of a registry as the solver reads."""

    name = "team"
    index = None  # so it cannot say that a name was never held

    def __init__(self, graph):
        self.revisions = {name: [] for name, _ in graph}
        for key, ((name, label), requires) in enumerate(graph.items()):
            history = self.revisions[name]
            facts = {"version": label, "number": len(history) + 1, "id": key, "position": key}
            traits = Traits(requires=tuple(map("".join, requires)))
            history.insert(0, Revision(name, name, f"{name} {label}", traits=traits, **facts))

    def matches(self, reference):
        return self.revisions.get(reference.name, [])[:1]

    def current_name(self, name):
        return name

    def usable_history(self, last):
        return self.revisions[last.name]


def solve(graph):
    registry = FakeRegistry(graph)
    found = solving.closure(registry, registry.revisions["top"][0])
    return {name: revision.version for name, revision in found.items()}


def invent(seed, size=5):
    random = Random(seed)
    names = random.sample("abcdefgh", size)
    graph = {("top", "1.0.0"): [(n, random.choice(list(RANGES))) for n in random.sample(names, 3)]}
    for at, name in enumerate(names):
        for label in LABELS:
            below = [other for other in names[at + 1 :] if random.random() < 0.55]
            graph[name, label] = [(other, random.choice(list(RANGES))) for other in below]
    return names, graph


def works(graph, chosen):
    """The part of `chosen` that is needed, or None if a need is not met."""
    pending = ["top"]
    for name in pending:
        for other, wanted in graph[name, chosen[name]]:
            if chosen.get(other) not in RANGES[wanted]:
                return None
            pending += [other] * (other not in pending)
    return {name: chosen[name] for name in pending}


def test_it_finds_a_solution_exactly_when_there_is_one():
    verdicts = []
    for seed in (*range(400), 900, 1103, 1130, 2206):  # the last four need the second search
        names, graph = invent(seed)
        try:
            found = solve(graph)
        except Unsolvable:
            every = (dict(zip(names, one, strict=True)) for one in product(LABELS, repeat=5))
            assert not any(works(graph, one | {"top": "1.0.0"}) for one in every), seed
            verdicts.append(False)
            continue
        assert works(graph, found) == found, seed
        verdicts.append(True)
    assert 10 < verdicts.count(False) < 200


def test_it_steps_back_no_further_than_it_must():
    graph = {("top", "1.0.0"): [("a", ""), ("b", "@^1")]}
    graph |= {("a", label): [("b", "@^2" if label == "2.0.0" else "")] for label in LABELS}
    graph |= {("b", label): [] for label in LABELS}
    assert solve(graph) == {"top": "1.0.0", "a": "1.10.0", "b": "1.10.0"}


@pytest.mark.parametrize(
    ("needs", "message"),
    [
        ([("top", "")], "cycle: (top -> a -> top|a -> top -> a)"),
        ([("a", "")], "cycle: a -> a"),
        ([("gone", "")], "a 1.0.0 requires gone, which is not in team"),
        ([("b", "@^2")], r"a 1.0.0 wants b@\^2, top 1.0.0 wants b@\^1; team has 2.0.0, 1.0.0"),
        ([("b", "@main")], "a 1.0.0 has a wrong dependency: .* main is not a version"),
        ([("b", "@4f2a9c1")], "4f2a9c1 is not a version"),
        ([("other:b", "")], "other:b names a registry"),
    ],
)
def test_a_refusal_says_who_wants_what(needs, message):
    graph = {("top", "1.0.0"): [("a", ""), ("b", "@^1")], ("a", "1.0.0"): needs}
    with pytest.raises(Unsolvable, match=message):
        solve(graph | {("b", "1.0.0"): [], ("b", "2.0.0"): []})


def test_an_unlabelled_skill_offers_only_its_newest_revision():
    registry = FakeRegistry(
        {("top", "1"): [("a", "")], ("a", None): [], ("a", ""): [("top", "@^2")]}
    )
    with pytest.raises(Unsolvable, match="no revision of top will do"):
        solving.closure(registry, registry.revisions["top"][0])
