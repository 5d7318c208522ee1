"""Calls any RPC over gRPC, with messages that follow from the .proto files alone."""

import functools
import queue
import subprocess
import tempfile
from types import SimpleNamespace

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

from support.harness import TESTS

PROTOS = TESTS.parent / "proto"


@functools.cache
def methods():
    """Every RPC of every service, by name."""
    with tempfile.NamedTemporaryFile() as compiled:
        subprocess.run(["protoc", f"-I{PROTOS}", "--include_imports", f"-o{compiled.name}",
                        *sorted(PROTOS.glob("warpline/**/*.proto"))], check=True)
        files = descriptor_pb2.FileDescriptorSet.FromString(compiled.read()).file
    pool = descriptor_pool.DescriptorPool()
    for file in files:
        pool.Add(file)
    factory = message_factory.MessageFactory(pool)

    def class_of(name):
        return factory.GetPrototype(pool.FindMessageTypeByName(name.lstrip(".")))

    return {method.name: SimpleNamespace(
        service=service.name, path=f"/{file.package}.{service.name}/{method.name}",
        streams=method.client_streaming, request=class_of(method.input_type),
        response=class_of(method.output_type))
        for file in files for service in file.service for method in service.method}


def as_dict(message):
    return json_format.MessageToDict(message, preserving_proto_field_name=True)


def metadata_of(token):
    return [("authorization", f"Bearer {token}")] if token else []


class Stream:
    """An agent's connection, which stays open until it is closed."""

    def __init__(self, channel, token, hello):
        method = methods()["Connect"]
        self.outgoing = queue.Queue()
        self.send(hello=hello)
        connect = channel.stream_stream(method.path, method.request.SerializeToString,
                                        method.response.FromString)
        self.call = connect(iter(self.outgoing.get, None), metadata=metadata_of(token), timeout=60)

    def send(self, **fields):
        self.outgoing.put(json_format.ParseDict(fields, methods()["Connect"].request()))

    def next(self):
        """The next order, or the name of the code with which the stream ended."""
        try:
            return as_dict(next(self.call))
        except StopIteration:
            return "OK"
        except grpc.RpcError as error:
            return error.code().name

    def close(self):
        """Returns how it ended."""
        self.outgoing.put(None)
        while not isinstance(end := self.next(), str):
            pass
        return end


class GrpcClient:
    def __init__(self, port):
        self.channel = grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)])

    def call(self, name, token, /, **fields):
        """Returns the code's name, the error's text and the reply. `fields` are as in JSON."""
        method = methods()[name]
        if method.streams:
            return SimpleNamespace(code=self.connect(token).close(), error="", reply={})
        invoke = self.channel.unary_unary(method.path, method.request.SerializeToString,
                                          method.response.FromString)
        try:
            reply = invoke(json_format.ParseDict(fields, method.request()),
                           metadata=metadata_of(token), timeout=60)
            return SimpleNamespace(code="OK", error="", reply=as_dict(reply))
        except grpc.RpcError as error:
            return SimpleNamespace(code=error.code().name, error=error.details(), reply={})

    def must(self, name, token, /, **fields):
        result = self.call(name, token, **fields)
        assert result.code == "OK", (name, result)
        return result.reply

    def connect(self, token, **hello):
        return Stream(self.channel, token, {"spool_id": "spool", **hello})
