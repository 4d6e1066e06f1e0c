"""The search and what surrounds it, with no model: a token is a byte."""

from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from samovar.conversation.excerpts import quoted
from samovar.conversation.parts import Document, Place
from samovar.inference.long_documents.index import MOST_MATCHES, Index
from samovar.inference.long_documents.intent import asks_about_the_whole
from samovar.inference.long_documents.merging import merged
from samovar.inference.long_documents.search import query_of, search
from support.long_documents import crate, fact, inventory


def count(text):
    return len(text.encode())


def indexed(*documents, **options):
    index = Index(documents, **options)
    assert index.build()
    return index


def found(document, *questions, room=700):
    return search(indexed(document), questions, count, room).sources


def buried(text, name="a.txt"):
    return Document(name, f"{inventory(40).text}{text}\n\n{inventory(40).text}")


@pytest.mark.parametrize(
    ("text", "asked"),
    [
        ("Tenants are terminating their leases.", "How does a tenant terminate a lease?"),
        ("def readTimeoutMillis(self):", "where is the timeout?"),
        ("La résiliation prend un mois.", "RESILIATION"),
        ("Срок расторжения составляет месяц.", "Когда расторжение?"),
        ("茶炊是俄罗斯传统的烧水器具。", "什么是茶炊"),
        ("サモワールはロシアの湯沸かし器です。", "ｻﾓﾜｰﾙとは"),
        ("사모바르는 러시아의 주전자입니다.", "사모바르가 뭐예요"),
        ("ซาโมวาร์เป็นกาต้มน้ำของรัสเซีย", "กาต้มน้ำคืออะไร"),
        ("يُستخدم السماور لغلي الماء.", "ما هو سماور؟"),
    ],
)
def test_a_passage_is_found_in_any_script(text, asked):
    assert any(text in source.quote for source in found(buried(text), asked))


def test_a_follow_up_finds_what_the_question_before_was_about_and_a_new_subject_wins():
    document, first = inventory(300), f"Where is {crate(123)}?"
    [source] = found(document, first, "And what does it hold?", room=260)
    assert fact(123).strip() in source.quote and (source.place, source.page) == ("page 13", 13)
    assert crate(250) in found(document, first, f"And {crate(250)}?", room=260)[0].quote
    assert found(document, "Thanks!") == ()


@pytest.mark.parametrize(
    ("document", "place"),
    [
        (Document("a.log", "one\n" * 500 + "# Tea\nsamovar"), "line 481"),
        (Document("a.md", "# Cups\nx\n## Tea\n```\n# code\n```\nsamovar"), "Tea"),
        (Document("a.pptx", "x samovar", (Place(2, slide=3, heading="Tea"),)), "slide 3, Tea"),
        (Document("f", "x samovar", (Place(2, 4, file="a/b.pdf"), Place(99))), "a/b.pdf, page 4"),
    ],
)
def test_a_place_is_named(document, place):
    index = indexed(document)
    best = index.best(query_of(["samovar"]))[0]
    assert index.source(best, best).place == place


@pytest.mark.parametrize(("name", "row"), [("a.xlsx", "| {} | {} |\n"), ("a.csv", "{},{}\n")])
def test_rows_come_with_their_header(name, row):
    rows = [("Crate", "Kettles"), *((crate(n), n) for n in range(300))]
    [source] = found(Document(name, "".join(row.format(*r) for r in rows)), crate(200), room=600)
    assert source.quote.startswith(row.format(*rows[0])) and crate(200) in source.quote


@settings(max_examples=40)
@given(st.lists(st.text("ab .|\n茶。#", max_size=300), min_size=1, max_size=3), st.integers(0, 400))
def test_pieces_cover_any_text_and_passages_stay_within_their_room(texts, room):
    index = indexed(*(Document(f"{n}.md", text) for n, text in enumerate(texts)), longest=32)
    pieces = [index.text(n, n) for n in range(len(index))]
    assert "".join(pieces) == "".join(texts) and all(0 < count(each) <= 32 for each in pieces)
    sources = search(index, ["a b 茶"], count, room).sources
    assert count("\n\n".join(quoted(each, len(texts) > 1) for each in sources)) <= room


def test_a_question_scores_a_bounded_number_of_pieces_and_an_index_can_be_built_in_steps():
    index, steps = Index([Document("a.log", "the tea " * 40_000 + "samovar")], 32), iter(range(99))
    assert not index.build(lambda: next(steps) == 50) and index.build()
    ranked = index.best(query_of(["the tea samovar"]))
    assert len(ranked) <= 5 * MOST_MATCHES < len(index) and ranked[0] == len(index) - 1


@pytest.mark.parametrize("notes", [0, 1, 2, 7, 3000])
def test_any_number_of_notes_is_merged_with_each_one_seen(notes):
    batches = []

    def merge(text):
        batches.append(text)
        numbers = [int(n) for part in text.split("\n\n") for n in part.split()[:2]]
        assert all(b - a == 1 for a, b in [*pairwise(numbers)][1::2])
        return f"{numbers[0]} {numbers[-1]} {'x' * 60}"

    result = merged([f"{n} {n} {'y' * 90}" for n in range(notes)], merge, count, 400, 150)
    assert count(result) <= 150 and all(count(each) <= 400 for each in batches)
    assert not notes or (result.startswith("0 ") and f" {notes - 1} " in result)


@pytest.mark.parametrize(
    "text",
    [
        "Summarise this",
        "Can you give me a short summary?",
        "TL;DR",
        "summary please",
        "What is this about?",
        "What are the main points?",
        "What's this document about",
        "Sum it up",
        "Explain this paper",
        "Fasse das Dokument zusammen",
        "Résume ce document",
        "Resume el documento",
        "Riassumi",
        "Özetle",
        "Сделай краткий пересказ",
        "О чём этот текст?",
        "请总结一下",
        "这篇文章讲了什么？",
        "要約して",
        "요약해 줘",
        "لخص المستند",
        "इसका सारांश दें",
        "Tóm tắt tài liệu",
    ],
)
def test_a_request_about_the_whole_is_told(text):
    assert asks_about_the_whole(text)


@pytest.mark.parametrize(
    "text",
    [
        "Who wrote the executive summary of 2019?",
        "How do I resume a download?",
        "What is the sum?",
        "What does the summary function return?",
        "What is clause 4 about?",
        "Summarize your last answer",
        "What does the contract say about notice?",
        "Is it an abstract class?",
        "茶炊是什么",
    ],
)
def test_a_question_about_a_part_is_not(text):
    assert not asks_about_the_whole(text)
