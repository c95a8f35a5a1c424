"""Puts the current ClickHouse engine, as chdb embeds it, behind the HTTP port of a server: chdb_http.py DIR PORT"""

import gzip
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from chdb.session import Session

folder = Path(sys.argv[1])
engine = Session(str(folder / "data"))
turn = threading.Lock()


def run(parameters: dict[str, str], body: bytes) -> bytes:
    parameters.pop("wait_end_of_query", None)
    insert = parameters.pop("query", None)
    for name, value in parameters.items():
        engine.query(f"SET {name} = {value}")
    if insert is None:
        return engine.query(body.decode(), "RowBinary").bytes()
    # chdb takes a statement as text, which rows in RowBinary are not.
    rows = folder / "rows"
    rows.write_bytes(gzip.decompress(body))
    engine.query(insert.replace(" FORMAT ", f" FROM INFILE '{rows}' FORMAT "))
    return b""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            with turn:
                status, answer = 200, run(dict(parse_qsl(urlsplit(self.path).query)), body)
        except Exception as error:
            status, answer = 500, str(error).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_: object) -> None:
        pass


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), Handler).serve_forever()
