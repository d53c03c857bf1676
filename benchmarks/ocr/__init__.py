"""RapidOCR and PaddleOCR, unmodified, reading a page on oarlock and on Paddle."""
