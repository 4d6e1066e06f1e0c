import pytest
from hypothesis import given
from hypothesis import strategies as st

from chats.making import found, fresh_store, talk
from samovar.chats.records import Attachment, Role
from samovar.chats.terms import terms
from samovar.errors import SamovarError


@pytest.mark.parametrize(
    ("query", "has", "lacks"),
    [
        ("creme brulee", "Une CRÈME brûlée", "creme fraiche"),
        ("café", "a cafe\u0301", "a calf"),
        ("strasse lodz", "Straße in Łódź", "strasse"),
        ("茶", "我喜欢红茶。", "我喜欢咖啡"),
        ("红茶", "我喜欢红茶。", "红色的茶"),
        ("python", "我用Python写", "我用Java写"),
        ("がっこう", "がっこうへ", "かっこうへ"),
        ("학교", "학교에서", "교학"),
        ("किताब", "यह किताब है", "यह कातिब है"),
        ("ЧАЙ", "горячий чай", "случай"),
        ("C++", "in c++ only", "in C only"),
        ("--force", "git push --force", "the force"),
        ("*", "SELECT * FROM", "SELECT a FROM"),
        ("a*b", "so a*b is", "so a b is"),
        ('"', 'a " mark', "no mark"),
        ('"green tea"', "some green tea", "tea that is green"),
        ('say "hi', 'they say "hi"', "they say"),
        ("don't", "I don’t", "I do not"),
        ("cats OR dogs", "cats or dogs", "cats"),
        ("NEAR(a b)", "near(a b)", "a b"),
        ("terms:x", "terms:x", "x"),
        ("100%", "is 100% so", "is 1000 so"),
        ("sourd", "Sourdough", "sour"),
        ("🦩", "pink🦩bird", "pink bird"),
    ],
)
def test_queries_are_plain_text(store, query, has, lacks):
    wanted = talk(store, has, title="T")
    talk(store, lacks, title="T")
    assert [(hit.chat_id, bool(hit.marks)) for hit in store.search(query)] == [(wanted, True)]


@given(st.text(max_size=30))
def test_any_text_finds_itself(text):
    with fresh_store() as store:
        chat = talk(store, f"before {text} after")
        assert found(store, text) == ({chat} if terms(text) else set())


def test_a_hit_shows_the_place_as_it_was_written(store):
    chat = talk(store, "Hi", "ﬁne weiß e\u0301 " * 400 + "the Crème\nis here " + "x " * 400)
    [hit] = store.search("creme")
    assert (hit.chat_id, hit.message_id) == (chat, store.chat(chat).leaf_id)
    assert [hit.snippet[start:end] for start, end in hit.marks] == ["Crème"]
    assert hit.snippet[0] == hit.snippet[-1] == "…" and "Crème is here" in hit.snippet


def test_hidden_branches_documents_and_titles_are_searched(store):
    chat = talk(store, "first wording", title="Lease")
    store.add_message(chat, None, Role.USER, "", attachments=[Attachment("a.pdf", "the deposit")])
    assert [hit.snippet for hit in store.search("deposit")] == ["the deposit"]
    assert [hit.message_id for hit in store.search("lease")] == [None]
    [hit] = store.search("wording")
    assert [message.text for message in store.show_message(hit.message_id)] == ["first wording"]


def test_one_long_chat_does_not_crowd_out_the_others(store):
    old, long = talk(store, "tea"), talk(store, *["tea"] * 50)
    assert [hit.chat_id for hit in store.search("tea", limit=5)] == [long] * 3 + [old]


def test_a_huge_query_is_refused(store):
    with pytest.raises(SamovarError, match="at most 1,000"):
        store.search("a " * 5000)
