"""An S3 server on loopback."""

from contextlib import contextmanager

import boto3
from moto.server import ThreadedMotoServer


@contextmanager
def bucket(monkeypatch):
    """Makes the bucket `feeds`, points the environment at it, and gives a function that reads all that it holds."""
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    settings = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "AWS_ACCESS_KEY_ID": "key",
        "AWS_SECRET_ACCESS_KEY": "secret",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    client = boto3.session.Session().client("s3")
    client.create_bucket(Bucket="feeds")

    def keys():
        return [each["Key"] for each in client.list_objects_v2(Bucket="feeds").get("Contents", [])]

    try:
        yield lambda: {key: client.get_object(Bucket="feeds", Key=key)["Body"].read() for key in keys()}
    finally:
        for key in keys():
            client.delete_object(Bucket="feeds", Key=key)
        client.close()
        server.stop()
