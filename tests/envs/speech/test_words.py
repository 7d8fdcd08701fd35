import pytest

from predictive_agent.envs.speech import word_file, words

EXPECTED_WORDS = ["cat", "don't", "hen", "мир"]
EQUIVALENT_FILES = {
    "commas.txt": "cat, don't, hen, мир.",
    "wrapped.txt": "cat,don't,\nhen,\nмир\n",
    "typed_rows.txt": "cat, hen\ndon't, мир\nhen, cat\n",
    "semicolons.txt": "cat;don't；hen\tмир",
    "mac.txt": "cat\rdon't\rhen\rмир\r",
    "concatenated.txt": "\ufeffcat\ndon't\n\ufeffhen\u200b\nмир\n",
    "quotes.txt": "\"cat\"\n“don't”\n'hen'\n«мир»\n",
    "list.json": '[\n  "cat",\n  "don\'t",\n  "hen",\n  "мир"\n]\n',
    "bullets.md": "# My words\n- cat\n- don't\n* hen\n• мир\n",
    "numbered.txt": "1. cat\n2. don't\n3) hen\n4) мир\n",
    "counts.txt": "cat 1,200\ndon't 3.5e2\nhen 7%\nмир 1\xa0000\n",
    "uniq.txt": "     12 cat\n      3 don't\n      2 hen\n      1 мир\n",
    "counts_header.txt": "Animal Count\ncat 4\ndon't 3\nhen 2\nмир 1\n",
    "column.CSV": "Word\r\ncat\r\ndon't\r\nhen\r\nмир\r\n",
    "excel.csv": '\ufeffWord,Count\r\ncat,"1,200"\r\ndon\'t,\r\nhen,n/a\r\nмир,1\r\n,\r\n',
    "excel_europe.csv": "sep=;\nRank;Word\n1,5;cat\n2;don't\n3;hen\n4;мир\n",
    "pandas.csv": ",word\n0,cat\n1,don't\n2,hen\n3,мир\n",
    "notes.tsv": "note\tword\na pet, small\tcat\nverb\tdon't\n\then\nnoun\tмир\n",
}


def test_a_word_file_is_normalized(make_env, tmp_path):
    path = tmp_path / "words.txt"
    path.write_bytes("\ufeffМир\r\n\r\n  ЧАИ\u0306 \r\nмир\r\nCat\r\n".encode())
    file_env = make_env("TextParrot", words=str(path))
    list_env = make_env("TextParrot", words=["cat", "мир", "чай"])
    assert file_env.unwrapped.task.words == list_env.unwrapped.task.words == ["cat", "мир", "чай"]
    assert file_env.metadata == list_env.metadata


@pytest.mark.parametrize("name", EQUIVALENT_FILES)
def test_a_word_file_equals_the_clean_list(make_env, tmp_path, name):
    (tmp_path / name).write_bytes(EQUIVALENT_FILES[name].encode())
    file_env = make_env("TextParrot", words=tmp_path / name)
    assert file_env.unwrapped.task.words == EXPECTED_WORDS
    assert file_env.action_space == make_env("TextParrot", words=EXPECTED_WORDS).action_space


@pytest.mark.parametrize(
    "text",
    ["123\n45\n", "-\n.-\n", "42\ncat\nr2d2\n", "cat\ne.g.\nword\nx-ray\n", "cat dog\nhen owl\npig yak"],
)
def test_digits_symbols_and_inner_punctuation_are_letters(tmp_path, text):
    (tmp_path / "words.txt").write_text(text)
    assert words.load_vocabulary(tmp_path / "words.txt").words == sorted(text.split())


def test_the_entries_of_a_list_are_literal():
    assert words.load_vocabulary(["word", "a,b", "12"]).words == ["12", "a,b", "word"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Word\ncat\ndog\n", "line 1, 'word', may be a header"),
        ("Farm animals\n\ncat\ndog\n", "line 1, 'farm animals', may be a title"),
        ("cat,кот\ndog,пёс\nhen,курица\n", "line 1, .* several columns of text"),
        ("cat,3\n\ndog,noun,2\n", "line 3, 'dog,noun,2', is not one word with its numbers"),
        ("cat,n/a\ndog,2\nhen,1\n", "line 1, 'cat,n/a', is not one word with its numbers"),
        ("word,count\ncat,3\ndog\n", "line 3, 'dog', has 1 columns, and the header in line 1 has 2"),
        ("cat,3\ndog,2\nTotal,5\n", "line 3, 'total,5', may be a row of totals"),
        ("cat\ndog/MS\n", "line 2, 'dog/ms', has '/' in a word"),
        (" \r\n,,\n", "words is empty"),
    ],
)
def test_an_ambiguous_file_is_rejected_with_its_line(make_env, tmp_path, text, message):
    (tmp_path / "words.txt").write_bytes(text.encode())
    with pytest.raises(ValueError, match=message):
        make_env("TextParrot", words=tmp_path / "words.txt")


@pytest.mark.parametrize("encoding", ["cp1251", "utf-16", "utf-16-le"])
def test_other_encodings_are_rejected(make_env, tmp_path, encoding):
    path = tmp_path / "words.txt"
    path.write_text("мир\nчай\n", encoding)
    with pytest.raises(ValueError, match="is not UTF-8"):
        make_env("TextParrot", words=path)


@pytest.mark.parametrize(
    ("module", "limit", "message"),
    [
        (word_file, "MAX_FILE_BYTES", "larger than"),
        (word_file, "MAX_LINES", "more than 2 lines"),
        (words, "MAX_WORDS", "more than 2 words"),
        (words, "MAX_LETTERS", "letters"),
    ],
)
def test_oversized_lists_are_rejected(make_env, tmp_path, monkeypatch, module, limit, message):
    path = tmp_path / "words.txt"
    path.write_text("one\ntwo\nthree")
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(ValueError, match=message):
        make_env("TextParrot", words=path)
