"""A proxy in front of MinIO that answers chosen requests with an error of S3's."""

import http.client
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class FaultyBucket:
    """`fault(method, path)` gives the status with which to fail a request, or None to pass it on.

    `conditional_put` is honoured, rejected or ignored, and `conditions` counts the PUTs that had one.
    """

    def __init__(self, minio):
        self.fault, self.failed = lambda method, path: None, 0
        self.conditional_put, self.conditions = "honoured", 0
        upstream, bucket = urlsplit(minio.client["AWS_ENDPOINT"]).netloc, self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def log_message(self, *_):
                pass

            def forward(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                if status := bucket.fault(self.command, self.path):
                    bucket.failed += 1
                    return self.reply(status, [("Content-Length", "0")], b"")
                if "If-None-Match" in self.headers:
                    bucket.conditions += 1
                    if bucket.conditional_put == "rejected":
                        return self.reply(501, [("Content-Length", "0")], b"")
                # The Host header goes on as it came, since it is signed.
                link = http.client.HTTPConnection(upstream, timeout=60)
                link.request(self.command, self.path, body, dict(self.headers))
                answer = link.getresponse()
                data = answer.read()
                headers = [pair for pair in answer.getheaders() if pair[0].lower() != "transfer-encoding"]
                if answer.getheader("Content-Length") is None:
                    headers.append(("Content-Length", str(len(data))))
                link.close()
                # The condition is signed, so it cannot be left out. It can only seem to have been ignored.
                if answer.status == 412 and bucket.conditional_put == "ignored":
                    return self.reply(200, [("Content-Length", "0"), ("ETag", '"ignored"')], b"")
                return self.reply(answer.status, headers, data)

            def reply(self, status, headers, data):
                self.send_response_only(status)
                for name, value in headers:
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(data)

            do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        # A daemon that is killed, or a MinIO that is down, breaks a connection.
        self.server.handle_error = lambda *_: None
        self.address = f"127.0.0.1:{self.server.server_port}"
        self.client = minio.client | {
            "AWS_ENDPOINT": f"http://{self.address}",
            "PROVERD_ARTIFACTS": "s3://proverd/kept",
        }
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()
