from datetime import date

from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from support.reading import places_of, text_of


def test_slides_say_what_they_show(tmp_path):
    deck = Presentation()
    first, _, last = (deck.slides.add_slide(deck.slide_layouts[n]) for n in (1, 6, 5))
    first.shapes.title.text, last.shapes.title.text = "Tea", "Sales"
    body = first.placeholders[1].text_frame
    body.text = "10"
    power, sign = body.paragraphs[0].add_run(), body.add_paragraph().add_run()
    power.text, sign.text, sign.font.name, body.paragraphs[1].level = "6", "m", "Symbol", 1
    power.font._element.set("baseline", "30000")
    first.notes_slide.notes_text_frame.text = "Slowly"
    figures = CategoryChartData(number_format="0%")
    figures.categories = [date(2024, month, 5) for month in (1, 2, 3)]
    figures.add_series("Share", (0.1, None, 0.3))
    last.shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 9, 9, figures)
    table = last.shapes.add_table(2, 2, 0, 0, 9, 9).table
    table.cell(0, 0).merge(table.cell(1, 0))
    table.cell(0, 0).text, table.cell(1, 1).text = "Tall", "2"
    group = last.shapes.add_group_shape().shapes
    shown, hidden = (group.add_textbox(0, 0, 9, 9) for _ in range(2))
    shown.text, hidden.text = "Grouped", "secret"
    hidden.element[0][0].set("hidden", "1")
    last.element.set("show", "0")
    deck.save(path := tmp_path / "a.pptx")
    assert text_of(path).split("\n\n") == [
        *("## Slide 1: Tea", "- 10^6\n   - μ", "[Speaker notes: Slowly]", "## Slide 2"),
        "## Slide 3 (hidden): Sales",
        "[Chart: Share: 2024-01-05 = 10%; 2024-03-05 = 30%]",
        *("| Tall |  |\n| (as above) | 2 |", "Grouped"),
    ]
    assert [place[:2] for place in places_of(path)] == [(1, "Tea"), (2, ""), (3, "Sales")]
