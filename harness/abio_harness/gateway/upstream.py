"""One attempt at a program's request, and the response to relay."""

import base64
import json
import zlib
from functools import partial
from operator import attrgetter

from abio_harness.gateway.conversation import text_of
from abio_harness.gateway.requests import Request, parts_in, signatures_in
from abio_harness.paid import responses, streams
from abio_harness.paid.ledger import Relayed
from abio_harness.paid.providers import Provider, encodable


def send(request: Request, headers: dict[str, str], provider: Provider) -> Relayed:
    """The whole reply, or a ProviderError. So the program never sees a stream break."""
    route, body = request.route, request.body
    create = attrgetter(route.resource)(provider.client).with_raw_response.create
    # The SDK insists on these. The rest skips its slow conversion of types.
    required = {name: body[name] for name in ("model", "stream", "max_tokens") if name in body}
    response = provider.post(
        partial(create, **required, **{route.history: []}, extra_body=body, extra_headers=headers)
    )
    with provider.reading(response, route.protocol) as (reply, content, stop, usage):
        said = reply.get("content") or reply.get("output") or []
        said = reply["choices"][0]["message"] if "choices" in reply else said
        kind, relayed = response.headers.get("content-type", ""), response.content
        if "text/event-stream" in kind and not request.wants_usage:
            relayed = _without_usage(relayed)
        return Relayed(
            text=encodable(text_of(said)),
            model=reply.get("model") or body["model"],
            stop=stop,
            category=content.category,
            usage=usage,
            served=responses.served(reply),
            content_type=kind,
            response=base64.b64encode(zlib.compress(relayed)).decode(),
            signatures=signatures_in(parts_in(said)),
        )


def response_of(reply: Relayed) -> bytes:
    return zlib.decompress(base64.b64decode(reply.response))


def _without_usage(stream: bytes) -> bytes:
    """We ask a chat stream for a last chunk with no choices, which its reader may not expect."""
    chunks = [json.dumps(event) for event in streams.events_in(stream) if event.get("choices")]
    return "".join(f"data: {chunk}\n\n" for chunk in [*chunks, "[DONE]"]).encode()
