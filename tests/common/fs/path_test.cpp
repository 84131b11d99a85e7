#include "common/fs/path.h"

#include <catch2/catch.hpp>
#include <filesystem>

#include "api/error.h"
#include "common/url.h"

namespace weir::fs {
namespace {

using Catch::Contains;

TEST_CASE("a path has one spelling") {
  CHECK(Normalize(GENERATE("/a/b", "//a/./c/..//b/", "file:/a/b", "file:///a/b",
                           "FILE://localhost/a/b")) == "/a/b");
  CHECK(Normalize("/..") == "/");
  CHECK(Normalize("12:30.csv") == std::filesystem::current_path() / "12:30.csv");
  CHECK_THROWS_AS(Normalize("gopher://host/a"), UsageError);
  CHECK_THROWS_WITH(Normalize("file://tmp/a"), Contains("file:///tmp/a"));
}

TEST_CASE("a URI has one spelling") {
  CHECK(Normalize(GENERATE("s3://b/k", "s3a://b//k/", "S3P://b/../x/../k")) == "s3://b/k");
  CHECK(Normalize("s3://b") == "s3://b/");
  CHECK(Normalize("hdfs://namenode:40010/a/./b/") == "hdfs://namenode:40010/a/b");
  CHECK(Normalize("hdfs:/a") == "hdfs:///a");
}

TEST_CASE("a bad bucket or host is refused, and a secret in it is not repeated") {
  CHECK_THROWS_MATCHES(
      Normalize(GENERATE("s3://key:hunter2@b/k", "s3://key:hunter2/x@b/k", "hdfs://u:hunter2@h/a",
                         "ftp://u:hunter2@h/a", "s3:///k", "s3://../k", "s3://b?x/k", "s3:/k")),
      UsageError, Catch::Predicate<UsageError>([](const UsageError& error) {
        return !Contains("hunter2").match(error.what());
      }));
}

TEST_CASE("paths are joined and taken apart") {
  CHECK(Join("/job/chk-1", "../shared/x") == "/job/shared/x");
  CHECK(Join("/a", "/b") == "/b");
  CHECK(Join("/", "a") == "/a");
  CHECK(Parent("/a/b") == "/a");
  CHECK(Parent("/a") == "/");
  CHECK(BaseName("/a/b.csv") == "b.csv");
  CHECK(ToUri("/a") == "file:/a");
}

TEST_CASE("URIs are joined and taken apart") {
  CHECK(Join("s3://b/job/chk-1", "../shared/x") == "s3://b/job/shared/x");
  CHECK(Join("s3://b/", "../other") == "s3://b/other");
  CHECK(Join("s3://b/job", "/local") == "/local");
  CHECK(Join("/job", "hdfs://h:1/a") == "hdfs://h:1/a");
  CHECK(Join("/in", "s3:/a") == "/in/s3:/a");
  CHECK(Parent("s3://b/a") == "s3://b/");
  CHECK(Parent("s3://b/") == "s3://b/");
  CHECK(ToUri("s3://b/a") == "s3://b/a");
}

TEST_CASE("an endpoint is a web address without a password") {
  CHECK(ParseEndpoint("k", "host:9000/", "https") == "https://host:9000");
  CHECK(HostOf(ParseEndpoint("k", "HTTP://[::1]:80", "https")) == "[::1]");
  CHECK_THROWS_WITH(
      ParseEndpoint("k", GENERATE("http://u:hunter2@h", "ftp://h", "http://", "a b"), ""),
      Catch::StartsWith("k: ") && !Contains("hunter2"));
}

}  // namespace
}  // namespace weir::fs
