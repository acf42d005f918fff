import re
from ast import literal_eval

import numpy as np

from rsm.memory import Settings, bayes, looks, world


def numbers(value):
    if isinstance(value, dict):
        return [number for key, weight in value.items() for number in (*key, weight)]
    return np.ravel(value)


def test_the_method_page_gives_the_constants_in_use(root):
    page = (root / "book" / "method.md").read_text("utf-8").replace("inf)", "1e999)")
    modules = Settings(), looks, world, bayes
    used = {name: value for each in modules for name, value in vars(each).items()}
    rows = re.findall(r"^\| (`[\w`, ]+`) \| (.+?) \|", page, re.MULTILINE)
    assert len(rows) > 20
    for names, values in rows:
        for name, text in zip(re.findall(r"\w+", names), values.split("; "), strict=True):
            printed = literal_eval(f"{{{text}}}" if ":" in text else text)
            np.testing.assert_allclose(numbers(printed), numbers(used[name]), 0.01, err_msg=name)
