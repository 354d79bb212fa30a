import pynmea2


def sentence(body):
    return f"${body}*{pynmea2.NMEASentence.checksum(body):02X}\r\n".encode()
