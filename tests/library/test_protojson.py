"""The JSON form of the protos is the library's, though it is made more quickly."""

import json
import random

import pytest
from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message_factory import GetMessageClass

from wakeful.errors import InvalidError
from wakeful.protojson import from_json, to_dict
from wakeful_protos.gateway.v1.operator_pb2 import DESCRIPTOR, SubmitRequest

METHODS = DESCRIPTOR.services_by_name["OperatorService"].methods
SAMPLES = {
    Field.CPPTYPE_STRING: ["", "a\0é"],
    Field.CPPTYPE_BOOL: [False, True],
    Field.CPPTYPE_DOUBLE: [0, 0.1],
    Field.CPPTYPE_ENUM: [0, 1, 999],
}


def fill(message, chance, depth=0):
    for field in message.DESCRIPTOR.fields:
        if chance.random() < 0.3 or (field.message_type and depth == 4):
            continue
        value = getattr(message, field.name)
        if field.message_type and field.message_type.GetOptions().map_entry:
            value["key"] = "value"
        elif field.message_type:
            fill(value.add() if field.is_repeated else value, chance, depth + 1)
        else:
            sample = chance.choice(SAMPLES.get(field.cpp_type, [0, 7]))
            sample = sample.encode() if field.type == Field.TYPE_BYTES else sample
            value.append(sample) if field.is_repeated else setattr(message, field.name, sample)
    return message


def test_every_request_and_reply_reads_as_the_library_has_it_and_parses_back():
    chance = random.Random(1)
    for kind in (kind for one in METHODS for kind in (one.input_type, one.output_type)):
        for _ in range(10):
            message = fill(GetMessageClass(kind)(), chance)
            assert (shown := to_dict(message)) == json_format.MessageToDict(
                message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
            )
            bare = json_format.MessageToDict(message, preserving_proto_field_name=True)
            assert json.dumps(to_dict(message, empty_too=False)) == json.dumps(bare)
            assert from_json(json.dumps(shown).encode(), type(message)) == message


@pytest.mark.parametrize("body", [{"wait": 1}, {"wait": "yes"}, {"text": True}, {"txet": "a"}])
def test_a_value_of_the_wrong_type_is_refused(body):
    with pytest.raises(InvalidError, match="not a valid SubmitRequest"):
        from_json(json.dumps(body).encode(), SubmitRequest)
