"""Everything that the soak does to the daemon, chosen by a seed."""

import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from random import Random

from benchmarks.daemons.process import Daemon
from benchmarks.daemons.publisher import TARGET, edit
from benchmarks.daemons.soak_machine import DROPPED, LOCAL, REMOTE, SoakMachine

# The daemon stops undoing edits to a copy that keeps being rewritten, so stay well below that.
EDITS_A_COPY = 4
SECONDS_A_FURTHER_EDIT = 600


class SoakActions:
    def __init__(self, machine: SoakMachine, daemon: Daemon, seed: int) -> None:
        self.counts: Counter[str] = Counter()
        self.edits: dict[str, Path] = {}
        self.saved: dict[Path, str] = {}
        self._machine = machine
        self._daemon = daemon
        self._random = Random(seed)
        self._copies = list(machine.wanted())
        self._edited: Counter[Path] = Counter()
        self._started = time.monotonic()
        self._outage_steps = 0
        self._hidden = machine.local.repository.with_suffix(".away")

    def run(self, seconds: float, *, kills: bool) -> None:
        """Take random actions, and end with both registries reachable and the daemon running."""
        weights: dict[Callable[[], None], int] = {
            self._edit: 30,
            self._save: 20,
            self._publish: 20,
            self._switch: 12,
            self._begin_outage: 3,
            self._race: 10,
            self._kill: 6 if kills else 0,
        }
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            self._random.choices(list(weights), list(weights.values()))[0]()
            time.sleep(self._random.uniform(0, 0.6))
            self._outage_steps -= 1
            if self._outage_steps == 0:
                self._end_outage()
        self._end_outage()

    def _publish(self, name: str | None = None) -> None:
        name = name or self._random.choice(LOCAL + REMOTE)
        if name in REMOTE or not self._hidden.exists():
            self._machine.authors[name].publish(name)
            self.counts["publishes"] += 1

    def _edit(self, copy: Path | None = None) -> None:
        copy = copy or self._random.choice(self._copies)
        file = copy / self._random.choice(("SKILL.md", "references/guide.md"))
        text = f"Edit {self._random.getrandbits(64):016x}"
        earned = (time.monotonic() - self._started) // SECONDS_A_FURTHER_EDIT
        if self._edited[copy] >= EDITS_A_COPY + earned:
            return
        try:
            edit(file, text)
        except (FileNotFoundError, PermissionError):  # dropped, or replaced since the chmod
            return
        self.edits[text] = file
        self._edited[copy] += 1
        self.counts["edits"] += 1

    def _save(self, copy: Path | None = None) -> None:
        """Save a file as a skill would. Not in the dropped skill, whose files go to a rescue."""
        copy = copy or self._random.choice([c for c in self._copies if c.name != DROPPED])
        text = f"saved-{self._random.getrandbits(64):016x}"
        file = copy / self._random.choice((".", "references")) / f"{text}.txt"
        file.write_text(text)
        self.saved[file] = text
        self.counts["saved files"] += 1

    def _switch(self) -> None:
        self._machine.switch(self._random.choice(list(self._machine.branches)))
        self.counts["branch switches"] += 1

    def _race(self) -> None:
        copy, caught = self._trigger_update()
        self._save(copy)
        self._edit(copy)
        self.counts["writes during an update"] += caught

    def _kill(self) -> None:
        copy, caught = self._trigger_update()
        self._edit(copy)
        time.sleep(self._random.uniform(0, 0.01))
        self._daemon.kill()
        self.counts["kills"] += 1
        self.counts["kills that left an update unfinished"] += caught and _is_updating(copy)
        self._edited.clear()
        meanwhile: list[Callable[[], None]] = [self._edit, self._save, self._switch]
        for action in self._random.choices(meanwhile, k=2):
            action()
        self._daemon.restart()

    def _trigger_update(self) -> tuple[Path, bool]:
        """Publish, and return a copy at the moment when its workspace is being updated."""
        name = self._random.choice([name for name in LOCAL[1:] if name != DROPPED])
        copies = [workspace / TARGET / name for workspace in self._machine.branches]
        self._random.shuffle(copies)
        self._publish(name)
        deadline = time.monotonic() + 0.5
        while time.monotonic() < deadline:
            for copy in copies:
                if _is_updating(copy):
                    return copy, True
            time.sleep(0.001)
        return copies[0], False

    def _begin_outage(self) -> None:
        if self._outage_steps > 0:
            return
        self._outage_steps = self._random.randint(3, 15)
        self.counts["outages"] += 1
        if self._random.random() < 0.5:
            self._machine.server.down = True
        else:
            self._machine.local.repository.rename(self._hidden)

    def _end_outage(self) -> None:
        self._outage_steps = 0
        self._machine.server.down = False
        if self._hidden.exists():
            self._hidden.rename(self._machine.local.repository)


def _is_updating(copy: Path) -> bool:
    """Whether there is a staging area beside the target, as while copies are being replaced."""
    return len(list(copy.parent.parent.iterdir())) > 1
