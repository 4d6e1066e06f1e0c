import logging
import os

from samovar.runtime.requests import Query
from samovar.ui.dialogs.about import AboutDialog, TextDialog
from support.driver import engines

SECRET = "marzipan"


def test_about_has_versions_devices_and_a_log_without_chat_text_or_token(app, home, caplog):
    reply = app.ask(f"All about {SECRET}", tokens=20).text
    assert app.page.header.device.text() == "CPU"
    app.window.bridge.submit(Query(lambda _: int(SECRET)), lambda _: None)
    app.rest()
    logging.getLogger("httpx2").error("Bearer hf_%s", SECRET)
    engines()[0].terminate()
    app.until(lambda: "The engine stopped" in home.log.read_text())

    app.choose("About Samovar")
    about = app.dialog(AboutDialog)
    app.until(lambda: "llama.cpp" in about.facts.text())
    assert "Qt 6" in about.facts.text() and "CPU: " in about.facts.text()
    app.click(about.log)
    log = app.dialog(TextDialog).text.toPlainText()
    assert "Loaded babbler" in log and "generated_tokens=20" in log and "ValueError" in log
    assert SECRET in caplog.text and SECRET not in log and reply not in log
    assert os.name != "posix" or home.log.stat().st_mode & 0o077 == 0
