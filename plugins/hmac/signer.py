"""Signs each request with an HMAC-SHA256, in hex, over its method, path and query, time and body.

Its key is in `$HMAC_KEY`, or in the config's `key`. The config may also give `header`, `timeHeader` and `separator`.
"""

import hashlib
import hmac
import os
from urllib.parse import urlsplit

from restest_plugin import Plugin, Signature, Unsigned

plugin = Plugin("hmac")
settings = {"header": "X-Signature", "timeHeader": "X-Timestamp", "separator": "\n"}


@plugin.start
def start() -> None:
    settings.update({"key": os.environ.get("HMAC_KEY", ""), **(plugin.config or {})})
    if not settings["key"]:
        raise ValueError("there is no key; set HMAC_KEY, or give `key` in --plugin-config")


@plugin.signer
def sign(request: Unsigned) -> Signature:
    target = urlsplit(request.url)._replace(scheme="", netloc="").geturl()
    time = str(int(request.time))
    message = (
        settings["separator"].encode().join([request.method.encode(), target.encode(), time.encode(), request.body])
    )
    digest = hmac.new(str(settings["key"]).encode(), message, hashlib.sha256).hexdigest()
    return Signature(headers={settings["header"]: digest, settings["timeHeader"]: time})


plugin.run()
