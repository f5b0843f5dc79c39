"""Damages well-formed samples, token by token."""

import random
import re
from collections.abc import Sequence

ODD = [
    *(
        "",
        " ",
        "\n",
        "\r",
        "\t",
        "\0",
        "\\",
        "'",
        '"',
        "`",
        "é",
        "茶",
        "😀",
        "\ud800",
        "\ufeff",
        "٣",
        "²",
        "İ",
    ),
    *("0", "-1", "1e999", "0x", "1.5", "9" * 30, "9" * 5000, "null", "true", "NaN", "[]", "{}", '""'),
    *"()[]{}<>,:;.|$%&=?#/*+-^",
]
_TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)
_LONGEST = 200_000


def mutated(dice: random.Random, samples: Sequence[str]) -> str:
    tokens, others = (_TOKEN.findall(dice.choice(samples)) for _ in "12")
    if dice.random() < 0.4:
        # A word for a word leaves the syntax whole, and so gets further in.
        places = [at for at, token in enumerate(tokens) if token.isalnum()]
        words = [token for token in (*others, *ODD) if token.isalnum()]
        for at in dice.choices(places, k=dice.choice([1, 2, 4])):
            tokens[at] = dice.choice([word for word in words if word.isdigit() == tokens[at].isdigit()])
        return "".join(tokens)
    for _ in range(dice.choice([1, 1, 2, 3, 8])):
        start = dice.randrange(len(tokens) + 1)
        end = start + dice.choice([0, 1, 1, 1, 2, 3, 8])
        at, roll = dice.randrange(len(others)), dice.random()
        if roll < 0.3:
            new = [dice.choice(ODD)]
        elif roll < 0.6:
            new = [others[at]]
        elif roll < 0.85:
            new = others[at : at + dice.randrange(12)]
        elif roll < 0.96:
            new = tokens[start:end] * 2
        elif roll < 0.98:
            new, end = [], len(tokens)
        else:
            # A long run shows what grows faster than its input.
            piece = "".join(tokens[start:end]) or dice.choice(ODD)
            new = [piece * min(dice.choice([100, 3000, 50_000]), _LONGEST // (len(piece) or 1))]
        tokens[start:end] = new
    return "".join(tokens)
