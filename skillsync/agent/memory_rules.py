"""MEMORY.md with its rules first, wherever the file has them, so that they are cut last."""

import re
from itertools import takewhile

from skillsync.agent import markdown
from skillsync.agent.markdown import Heading

_RULES = re.compile(
    r"\b(?:govern|rule|polic[yi]|constraint|guardrail|boundar|red line|compliance|non-?negotiable"
    r"|(?:musts?|never|always|do not|don.?ts?)\b|regeln|r[eè]gl[ea]s|правил)"
    r"|规则|規則|治理|守则|准则|禁止|ルール|규칙",
    re.IGNORECASE,
)
_FACTS = re.compile(r"\b(?:facts?|fakten|faits|hechos|факты)\b|事实|事實|事実|사실", re.IGNORECASE)
_IS_RULE = re.compile(
    r"\A[\W\d_]{0,12}(?i:(?:rule|governance|policy)[ \d*_]{0,6}[:\]]"
    r"|(?:you )?(?:never|always|must|do not|don.t)\b|禁止|严禁|不得|不要|必须)"
    r"|\b(?:MUST|NEVER|ALWAYS|DO NOT)\b"
)


def rules_first(memory: str) -> str:
    entries = [
        (_under_rules(section.headings) or bool(_IS_RULE.search(block)), section.headings, block)
        for section in markdown.sections(memory, labels=True)
        for block in [*markdown.blocks(section.body)] or [""]
    ]
    parts, shown = list[str](), tuple[Heading, ...]()
    for _, headings, block in sorted(entries, key=lambda entry: not entry[0]):
        pairs = zip(headings, shown, strict=False)
        shared = len([*takewhile(lambda pair: pair[0] is pair[1], pairs)])
        lines = [heading.line for heading in headings[shared:]]
        if block and not lines and len(headings) < len(shown):
            # Or it would seem to belong to the heading that was moved above it.
            lines = [headings[-1].line if headings else "## Other"]
        if lines:
            gap = "\n" if parts and not parts[-1].endswith("\n\n") else ""
            parts.append(gap + "".join(f"{line}\n" for line in lines))
            shown = headings
        if block:
            parts.append(block)
    return "".join(parts)


def _under_rules(headings: tuple[Heading, ...]) -> bool:
    """Whether the nearest heading that speaks of facts or of rules speaks of rules."""
    for heading in reversed(headings):
        if _FACTS.search(heading.title):
            return False
        if _RULES.search(heading.title):
            return True
    return False
