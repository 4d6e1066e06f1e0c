"""Long documents: the search's hits, a PDF's wait, a second reading, and the index's growth.

docs/performance.md says what each row measures. A question set is a JSON file in SQuAD's form.
"""

import argparse
import json
import os
import random
import statistics
import tempfile
import time
import tracemalloc
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from app import Samovar
from samovar import _engine
from samovar.chats.records import ChatSetup
from samovar.conversation.excerpts import Approach, excerpts_of
from samovar.conversation.parts import Document
from samovar.conversation.setup import Sampling
from samovar.inference.long_documents.deciding import PASSAGE_TOKENS
from samovar.inference.long_documents.index import Index
from samovar.inference.long_documents.search import best_runs, query_of
from samovar.paths import Home
from samovar.runtime import events
from samovar.runtime.requests import RunOptions, Send
from samovar.runtime.worker import Worker


class Question(NamedTuple):
    text: str
    answers: list[range]  # in the stitched document
    article: int


def stitched(path: Path) -> tuple[str, list[Question]]:
    """The paragraphs in order, with no titles. The questions are shuffled."""
    paragraphs, questions, length = [], [], 0
    articles = [each["paragraphs"] for each in json.loads(path.read_text("utf-8"))["data"]]
    if len(articles) == 1:  # a set of posts, each of which stands alone
        articles = [[paragraph] for paragraph in articles[0]]
    for number, article in enumerate(articles):
        for paragraph in article:
            text = paragraph["context"].rpartition(" [SEP] ")[2]  # JSQuAD repeats its title there
            shift = length - (len(paragraph["context"]) - len(text))
            for asked in paragraph["qas"]:
                starts = ((shift + a["answer_start"], len(a["text"])) for a in asked["answers"])
                if answers := [range(at, at + size) for at, size in starts if at >= length]:
                    questions.append(Question(asked["question"], answers, number))
            paragraphs.append(text + "\n\n")
            length += len(text) + 2
    random.Random(0).shuffle(questions)
    return "".join(paragraphs), questions


def indexed(text: str) -> Index:
    index = Index([Document("set.log", text)])
    index.build()
    return index


def hits(arguments: argparse.Namespace) -> None:
    model = _engine.Model([arguments.model], [], lambda _: True, kernels=False)
    count = cache(lambda text: len(model.tokenize(text)))
    print(
        "| Set | Tokens | Questions | Hits | After an unrelated question |\n|---|--:|--:|--:|--:|"
    )
    for path in arguments.sets:
        text, questions = stitched(path)
        questions = [q for q in questions if q.article % 2 != arguments.tuning][: arguments.most]
        index, shares = indexed(text), []
        for history in (0, 1):
            found = 0
            for number, question in enumerate(questions):
                asked = [questions[number - 1].text] * history + [question.text]
                runs = best_runs(index, index.best(query_of(asked)), count, PASSAGE_TOKENS)
                given = [range(index.span(first)[1], index.span(last)[2]) for first, last in runs]
                found += any(a[0] in g and a[-1] in g for a in question.answers for g in given)
            shares.append(f"{found / len(questions):.1%}")
        tokens = sum(map(count, text.splitlines(keepends=True)))
        print(
            f"| {path.stem} | {tokens:,} | {len(questions):,} | {' | '.join(shares)} |", flush=True
        )


def growth(arguments: argparse.Namespace) -> None:
    print("| Set | Characters | Seconds | Peak MB | A question, ms |\n|---|--:|--:|--:|--:|")
    for path in arguments.sets:
        whole, questions = stitched(path)
        queries = [query_of([each.text]) for each in questions[:100]]
        for text in (whole[: len(whole) // 10], whole, *[whole * 10] * arguments.repeated):
            seconds = []
            for _ in range(1 if len(text) > len(whole) else 3):
                started, index = time.perf_counter(), indexed(text)
                seconds.append(time.perf_counter() - started)
            started = time.perf_counter()
            for query in queries:
                index.best(query)
            each = 1000 * (time.perf_counter() - started) / len(queries)
            tracemalloc.start()
            indexed(text)
            peak = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
            print(f"| {path.stem} | {len(text):,} | {min(seconds):.3f} | {peak:.1f} | {each:.1f} |")


def sections(arguments: argparse.Namespace) -> None:
    text, questions = stitched(arguments.set)
    document = Document("set.txt", text := text[: arguments.characters])
    inside = [each for each in questions if each.answers[0].stop < len(text)]
    sampling = Sampling(temperature=0.0, max_tokens=32)
    options = RunOptions(sampling, tuple(arguments.set_), make_title=False, approach=Approach.ALL)
    with tempfile.TemporaryDirectory(dir=arguments.work) as folder:
        os.environ["SAMOVAR_HOME"], first = folder, 0.0
        for question in inside[: arguments.questions]:  # each in a new chat, after a restart
            with closing(Samovar(Home.locate())) as app:
                request = Send(
                    ChatSetup(arguments.model), question.text, (document,), None, options
                )
                seconds, ended = app.run(request)[events.TurnEnded]
            reply, first = ended.branch[-1], first or seconds
            print(
                f"{seconds:.1f} s ({seconds / first:.3f}x), {excerpts_of(reply).sections} sections,"
                f" {reply.stats.reused_tokens:,} tokens reused, {reply.stats.evaluated_tokens:,}"
                f" evaluated, {reply.stats.generated_tokens:,} written",
                flush=True,
            )


def drop(arguments: argparse.Namespace) -> None:
    from PySide6.QtCore import QEventLoop
    from PySide6.QtWidgets import QApplication

    from samovar.ui.main_window import MainWindow
    from samovar.ui.preferences import WindowPreferences
    from samovar.ui.theme import Scheme, Theme

    def until(condition) -> float:
        while not condition():
            qt.processEvents(QEventLoop.ProcessEventsFlag.AllEvents)
            time.sleep(0.005)
        return time.perf_counter()

    qt, rows = QApplication([]), []
    theme = Theme(qt, Scheme.LIGHT)
    for _ in range(3):
        with tempfile.TemporaryDirectory() as folder:
            os.environ["SAMOVAR_HOME"] = folder
            home = Home.locate()
            window = MainWindow(home, partial(Worker, home), theme, WindowPreferences(home))
            window.start(arguments.model)
            window.show()
            composer, chat = window.page.composer, window.chat
            started = until(partial(lambda meter: meter.use, composer.meter))
            chat.take_files([arguments.pdf])
            can_send = until(composer.send.isEnabled)
            weighed = until(partial(lambda documents: documents.has_long, chat.documents))
            rows.append((can_send - started, weighed - started))
            window.close()
    can_send, weighed = map(statistics.median, zip(*rows, strict=True))
    print(f"Send is enabled after {can_send:.2f} s, and the chip is complete after {weighed:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands, add = parser.add_subparsers(required=True), {}
    for run in (hits, growth, sections, drop):
        (command := commands.add_parser(run.__name__)).set_defaults(run=run)
        add[run] = command.add_argument
    for run in (hits, sections, drop):
        add[run]("model", help="a GGUF file")
    for run in (hits, growth):
        add[run]("sets", type=Path, nargs="+")
    add[hits]("--tuning", action="store_true", help="ask of the even articles, not the odd ones")
    add[hits]("--most", type=int, default=1000, help="questions of each set")
    add[growth]("--repeated", action="store_true", help="also index each set ten times over")
    add[sections]("set", type=Path)
    add[sections]("--characters", type=int, help="of the set's start; by default, all")
    add[sections]("--questions", type=int, default=3)
    add[sections]("--set", dest="set_", metavar="KEY=VALUE", action="append", default=[])
    add[sections]("--work", help="the folder for saved state")
    add[drop]("pdf", type=Path)
    arguments = parser.parse_args()
    arguments.run(arguments)


if __name__ == "__main__":
    main()
