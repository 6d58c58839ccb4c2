"""A window of plots."""

from collections.abc import Sequence

import qt
import slicer


def show_pictures(pictures: Sequence[tuple[str, bytes]]) -> None:
    """Each is a caption and a PNG image."""
    page = qt.QWidget()
    column = qt.QVBoxLayout(page)
    for caption, png in pictures:
        image, words, pixmap = qt.QLabel(), qt.QLabel(caption), qt.QPixmap()
        pixmap.loadFromData(qt.QByteArray(png))
        image.setPixmap(pixmap)
        words.wordWrap, words.textFormat = True, qt.Qt.PlainText
        column.addWidget(image)
        column.addWidget(words)
    window = qt.QDialog(slicer.util.mainWindow())
    window.objectName = window.windowTitle = "Plots"
    window.setAttribute(qt.Qt.WA_DeleteOnClose)
    scroll = qt.QScrollArea()
    scroll.setWidget(page)
    qt.QVBoxLayout(window).addWidget(scroll)
    window.resize(980, 720)
    window.show()
