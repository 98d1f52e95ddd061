"""Spans are plain records, and the standard variables still govern them."""

import pytest
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.trace import SpanKind

from tests.fakes.collector import attributes, collecting
from wakeful.telemetry import Link, Tracer, tracing
from wakeful.telemetry.exporting import otlp_request, readable

TRACE = "0af7651916cd43dd8448eb211c80319c"
SAMPLED, UNSAMPLED = (f"00-{TRACE}-b7ad6b7169203331-{flags}" for flags in ("01", "00"))


def test_the_quick_encoding_is_the_librarys():
    root = Tracer().start("root", "", {"text": "é", "empty": "", "zero": 0}, SpanKind.SERVER)
    spans = [root.child(str(n), {"n": n - 2, "text": "é"}, kind) for n, kind in enumerate(SpanKind)]
    spans[1].fail("cause")
    spans[2].links = Link.to(SAMPLED, {"why": "retries"})
    spans.append(root)
    resource = Resource.create()

    def parts(request):
        ((scope,),) = (one.scope_spans for one in request.resource_spans)
        for span in scope.spans:
            # Neither says anything: the status is unset, and the flags only that it is not remote.
            span.status.SetInParent()
            span.ClearField("flags")
        return sorted(scope.spans, key=lambda span: span.name)

    expected = encode_spans([readable(span, resource) for span in spans])
    assert parts(otlp_request(spans, resource)) == parts(expected)


@pytest.mark.parametrize(
    ("sampler", "exported"),
    [
        ("parentbased_always_on", {"", SAMPLED}),
        ("parentbased_always_off", {SAMPLED}),
        ("always_on", {"", SAMPLED, UNSAMPLED}),
        ("always_off", set()),
    ],
)
async def test_the_sampler_decides_for_a_span_and_its_children(monkeypatch, sampler, exported):
    monkeypatch.setenv("OTEL_TRACES_SAMPLER", sampler)
    async with collecting("http/protobuf", monkeypatch) as collector, tracing("test") as tracer:
        for parent in ("", SAMPLED, UNSAMPLED):
            with tracer.start(parent, parent, {}) as span, span.child(parent, {}):
                assert span.traceparent.endswith("01" if parent in exported else "00")
    assert sorted(span.name for _, span in collector.spans) == sorted([*exported] * 2)


async def test_attributes_keep_to_their_limits(monkeypatch):
    monkeypatch.setenv("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", "2")
    monkeypatch.setenv("OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT", "2")
    async with collecting("grpc", monkeypatch) as collector, tracing("test") as tracer:
        tracer.start("span", "", {"text": "long", "count": 1234, "more": 1}).end()
    assert [attributes(span) for _, span in collector.spans] == [{"text": "lo", "count": 1234}]


@pytest.mark.parametrize(("size", "batches"), [(None, [1024, 6]), ("1000", [1000, 30])])
async def test_the_size_of_a_batch_can_be_set(monkeypatch, size, batches):
    if size:
        monkeypatch.setenv("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", size)
    monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "600000")
    async with collecting("grpc", monkeypatch) as collector, tracing("test") as tracer:
        for _ in range(1030):
            tracer.start("span", "", {}).end()
    sent = [export.resource_spans[0].scope_spans[0].spans for export in collector.exports]
    assert list(map(len, sent)) == batches


async def test_an_exporter_other_than_otlp_gets_the_sdks_own_spans(monkeypatch):
    monkeypatch.setenv("OTEL_TRACES_EXPORTER", "console")
    shown = []
    monkeypatch.setattr(
        "opentelemetry.sdk.trace.export.ConsoleSpanExporter.export",
        lambda _, spans: shown.extend(span.to_json() for span in spans),
    )
    async with tracing("test") as tracer:
        tracer.start("span", SAMPLED, {"key": "value"}).end()
    (span,) = shown
    assert TRACE in span and "wakeful-test" in span and '"key": "value"' in span


@pytest.mark.parametrize("parent", ["nonsense", SAMPLED.replace(TRACE, "0" * 32), SAMPLED[:-3]])
def test_a_parent_that_is_not_valid_begins_a_new_trace(parent):
    span = Tracer().start("span", parent, {})
    assert not span.parent_id and span.trace_id not in parent
