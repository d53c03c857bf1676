"""Renders the page that the programs read. Runs in their environment, which has Pillow."""

import sys

LINES = [
    "Harbour Rowing Club",
    "Notice to members, 14 March 2026",
    "The boathouse opens at 6:30 on weekdays.",
    "Crews sign the log before they launch.",
    "Check each oarlock.",
    "Racing shells need two people to carry.",
    "Keep to the right bank below the bridge.",
    "No outings when the flag is red.",
    "Spring regatta: 1875 metres, 48 entries",
    "Fees are due by the end of April.",
    "Wet kit stays outside.",
    "Questions go to the captain.",
]
# Only a working direction model gets these right.
UPSIDE_DOWN = {4, 10}
WIDTH, MARGIN, LINE_HEIGHT, FONT_SIZE = 736, 48, 72, 30


def render(path: str) -> None:
    from PIL import Image, ImageDraw, ImageFont

    font = ImageFont.load_default(FONT_SIZE)
    page = Image.new("RGB", (WIDTH, 2 * MARGIN + len(LINES) * LINE_HEIGHT), "white")
    for index, text in enumerate(LINES):
        strip = Image.new("RGB", (WIDTH, LINE_HEIGHT), "white")
        ImageDraw.Draw(strip).text((MARGIN, LINE_HEIGHT // 2), text, "black", font, anchor="lm")
        page.paste(strip.rotate(180 * (index in UPSIDE_DOWN)), (0, MARGIN + index * LINE_HEIGHT))
    page.save(path)


if __name__ == "__main__":
    render(sys.argv[1])
