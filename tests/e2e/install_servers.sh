#!/usr/bin/env bash
# install_servers.sh [SERVER...]: installs the servers that tests start, under build/servers/.
# One that cannot be installed is reported, and its tests are skipped; with CI set they fail.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
readonly here destination=$here/../../build/servers

# Each install_NAME fills the directory $1, which does not exist yet.
servers=(minio hdfs kafka containers)

install_minio() {
  micromamba create --quiet --yes --prefix "$1" --channel conda-forge minio-server
}

# What checks the files in deploy/.
install_containers() {
  micromamba create --quiet --yes --prefix "$1" --channel conda-forge \
    docker-compose etcd kubernetes-server
}

# fetch_jars POM DIRECTORY
fetch_jars() {
  mvn --quiet --batch-mode --file "$1" -DoutputDirectory="$2" \
    org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies
}

install_hdfs() {
  mkdir "$1" && cp "$here/hdfs/pom.xml" "$1" && fetch_jars "$1/pom.xml" "$1/lib" &&
    javac -proc:none -cp "$1/lib/*" -d "$1" "$here/hdfs/Hdfs.java"
}

install_kafka() {
  mkdir "$1" && cp "$here/kafka/pom.xml" "$1" && fetch_jars "$1/pom.xml" "$1/lib" &&
    javac -proc:none -cp "$1/lib/*" -d "$1" "$here/kafka/Broker.java"
}

mkdir -p "$destination"
(($# == 0)) || servers=("$@")
for server in "${servers[@]}"; do
  directory=$(realpath "$destination")/$server
  [[ ! -e $directory/installed ]] || continue
  echo "Installing $server" >&2
  rm -rf "$directory"
  if "install_$server" "$directory"; then
    touch "$directory/installed"
  else
    echo "Could not install $server, so the tests that need it will be skipped" >&2
  fi
done
