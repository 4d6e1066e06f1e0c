import struct
from email.message import EmailMessage

import pytest

from support.documents import compound, saying, write_pdf
from support.reading import places_of, text_of


def message(subject, text, **options):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "Zoë <zoe@example.org>", subject
    mail.set_content(text, **options)
    return mail


def mail_text(folder, data, name="a.eml"):
    (folder / name).write_bytes(data)
    return text_of(folder / name)


@pytest.mark.parametrize("charset", ["utf-8", "iso-2022-jp", "shift_jis"])
@pytest.mark.parametrize("transfer", ["base64", "quoted-printable", "8bit"])
def test_however_it_is_encoded(tmp_path, charset, transfer):
    data = bytes(message("お茶", "日本のお茶", charset=charset, cte=transfer))
    for each in (data, data.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf" + data):
        assert (
            mail_text(tmp_path, each) == "From: Zoë <zoe@example.org>\nSubject: お茶\n\n日本のお茶"
        )


def test_the_richest_body_and_the_attachments(tmp_path):
    mail = message("Rent", "View this in a browser")
    mail.add_alternative("<p>10<sup>6</sup>", subtype="html")
    pdf = write_pdf(tmp_path / "a.pdf", saying("Total: 9")).read_bytes()
    mail.add_attachment(pdf, "application", "pdf", filename="bill.pdf")
    mail.add_attachment(bytes(99), "audio", "wav", filename="a.wav")
    mail.add_attachment(message("Earlier", "Hello"))
    assert mail_text(tmp_path, bytes(mail)).split("\n\n")[1:] == [
        *("10^6", "[Attached: bill.pdf]", "Total: 9", "[End of bill.pdf]"),
        "[Attached and not read: a.wav is a binary file]",
        *("[Attached message]", "From: Zoë <zoe@example.org>\nSubject: Earlier", "Hello"),
        "[End of the attached message]",
    ]
    assert mail_text(tmp_path, bytes(mail)[:-99]).endswith("[The message is cut short]")


def test_headers_that_break_the_rules_and_flowed_text(tmp_path):
    head = "From: Doe, J. (Süd\nDate: soon"
    data = f"{head}\nContent-Type: text/plain; format=flowed\n\nOne \nline\nTwo".encode()
    assert mail_text(tmp_path, data) == f"{head}\n\nOne line\nTwo"


def test_a_mailbox(tmp_path):
    start = "From a@example.org Fri Mar 15 13:45:16 2024\n"
    data = f"{start}Subject: One\n\n>From here\n\n{start}Subject: Two\n\nFrom 10:30 on\n".encode()
    text = "Subject: One\n\nFrom here\n\nSubject: Two\n\nFrom 10:30 on"
    assert mail_text(tmp_path, data, "Inbox") == text
    assert [heading for _, heading, _ in places_of(tmp_path / "Inbox")] == ["One", "Two"]
    assert mail_text(tmp_path, data, "a.patch") == data.decode()


def test_outlooks_own_format(tmp_path):
    texts = {0x0037: "Rent", 0x1000: "Due in März"}
    entries = b"".join(struct.pack("<HH12x", 0x1F, key) for key in texts)
    streams = {"__properties_version1.0": bytes(32) + entries}
    for key, text in texts.items():
        streams[f"__substg1.0_{key:04X}001F"] = text.encode("utf-16-le")
    assert mail_text(tmp_path, compound(streams), "a.msg") == "Subject: Rent\n\nDue in März"
