from text_seeds import programs


def seeds():
    return (text.encode() for text in programs())
