"""Barcodes that a scanner can read. Training draws mere bars, which needs no encoder."""

import cv2
import numpy as np
import zxingcpp

from calibration.geometry import Image
from edge_ocr.simulation import canvas
from edge_ocr.simulation.canvas import Box


def barcode(image: Image, box: Box, content: str, square: bool = False) -> None:
    """A Code 128 or QR symbol that really encodes `content`."""
    kind = zxingcpp.BarcodeFormat.QRCode if square else zxingcpp.BarcodeFormat.Code128
    symbol = np.array(zxingcpp.write_barcode_to_image(zxingcpp.create_barcode(content, kind)))
    size = max(1, round(box[2] - box[0])), max(1, round(box[3] - box[1]))
    bars = cv2.resize(symbol, size, interpolation=cv2.INTER_AREA)
    canvas.paste(image, cv2.cvtColor(bars, cv2.COLOR_GRAY2BGR), box[0], box[1])
