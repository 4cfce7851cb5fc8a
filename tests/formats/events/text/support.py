from streamart.engine.rules.registry import make_rule
from streamart.formats.events.text.decoder import TextDecoder
from streamart.model.spec import Spec
from streamart.records.columns import Spans


def decoder(seed=0, **settings):
    return TextDecoder(Spec(format="text", **settings), seed)


def spans(lines):
    return Spans.of([line.encode() if isinstance(line, str) else line for line in lines])


def categories(lines, seed=0, **settings):
    spec = Spec(format="text", **settings)
    bits = TextDecoder(spec, seed).encode(spans(lines))
    return make_rule("stable", spec.width, spec.vigilance).learn(bits).category.tolist()


def example(line, **settings):
    return decoder(**settings).example(line.encode() if isinstance(line, str) else line)
