"""Running `abio watch`, and reading its page as a person would."""

import json
import signal
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

from websockets.sync.client import connect

from support.runs import ABIO


@contextmanager
def started(*arguments, **options):
    """The process, with SIGINT ignored as in a background job, and the link that it prints."""
    command = ["sh", "-c", 'trap "" INT; exec "$@"', "sh", *ABIO, "watch", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process, next(x.split()[1] for x in process.stdout if x.startswith("Open "))
        finally:
            process.kill()


@contextmanager
def watching(*arguments):
    """The link that it prints. Leaving the block presses Ctrl-C."""
    with started(*arguments) as (process, link):
        yield link
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130


def page_socket(link, **options):
    """The WebSocket that the page at this link would open."""
    address = urlsplit(link)
    frames = f"ws://{address.netloc}/frames?{address.query}"
    return connect(frames, origin=f"http://{address.netloc}", proxy=None, **options)


def frame(page):
    """What the server has sent, once it reflects all that the page has asked."""
    page.wait_for_function("() => frame.ticks && isCurrent() && frame.tick === frame.target")
    return page.evaluate("frame")


def seek(page, tick):
    page.locator("#seek").fill(str(tick))
    return frame(page)


def send(page, action):
    page.fill("#action", action if isinstance(action, str) else json.dumps(action))
    page.click("#send")


def spot(page, cell):
    """Where a cell lies on the canvas."""
    return dict(zip("xy", page.evaluate("cell => grid.centre(cell)", cell), strict=True))


def map_color(page, x, y):
    """The canvas's RGBA at a point given in cells."""
    return page.evaluate(
        "cell => [...grid.pen.getImageData(...grid.centre(cell), 1, 1).data]", [x, y]
    )


def key_color(page, label):
    """The RGBA of the swatch or the glyph beside a label of the key."""
    sign = page.locator("#legend .key", has_text=label).first.locator("i")
    return sign.evaluate(
        """sign => {
            const pen = new OffscreenCanvas(1, 1).getContext("2d"), style = getComputedStyle(sign);
            pen.fillStyle = sign.textContent ? style.color : style.backgroundColor;
            pen.fillRect(0, 0, 1, 1);
            return [...pen.getImageData(0, 0, 1, 1).data];
        }"""
    )


def column(page, number):
    """Of the list of artifacts or programs, counted from 1."""
    return page.locator(f"#listing td:nth-child({number})").all_text_contents()
