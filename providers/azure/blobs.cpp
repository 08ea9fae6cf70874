#include "providers/azure/blobs.hpp"

#include <fcntl.h>

#include <pugixml.hpp>

#include "common/base/on_exit.hpp"
#include "providers/azure/errors.hpp"
#include "providers/azure/signing.hpp"
#include "providers/plugin/awaiting.hpp"

namespace jobctl::azure {
namespace {

// A missing container also gives 404, and so may a proxy.
bool is_absent(const https::Response& response) {
  return storage_error_code(response) == "BlobNotFound";
}

Blob blob_from(const pugi::xml_node& entry) {
  const pugi::xml_node name = entry.child("Name");
  const pugi::xml_node properties = entry.child("Properties");
  Blob blob{.name = name.attribute("Encoded").as_bool() ? https::percent_decode(name.child_value())
                                                        : name.child_value(),
            .size = properties.child("Content-Length").text().as_ullong()};
  blob.is_folder = blob.name.ends_with('/') ||
                   entry.child("Metadata").child("hdi_isfolder").text().as_bool() ||
                   std::string_view(properties.child_value("ResourceType")) == "directory";
  return blob;
}

// Gives the marker of the next page, or nothing after the last.
std::string list_page(Datastore& store, const std::string& prefix, const std::string& marker,
                      int most, std::vector<Blob>& blobs) {
  const https::Response response =
      store.call(store.request("GET", "",
                               {{"restype", "container"},
                                {"comp", "list"},
                                {"include", "metadata"},
                                {"prefix", prefix},
                                {"marker", marker},
                                {"maxresults", std::to_string(most)}}));
  if (!response.ok()) {
    throw store.refusal("list " + prefix, response);
  }
  pugi::xml_document xml;
  if (!xml.load_buffer(response.body.data(), response.body.size()) ||
      xml.child("EnumerationResults").empty()) {
    throw providers::Outage(
        "Blob Storage answered with something that is not a list; a proxy may be in the way");
  }
  const pugi::xml_node results = xml.child("EnumerationResults");
  for (const pugi::xml_node entry : results.child("Blobs").children("Blob")) {
    blobs.push_back(blob_from(entry));
  }
  return results.child_value("NextMarker");
}

bool has_blobs_under(Datastore& store, const std::string& prefix) {
  std::vector<Blob> blobs;
  std::string marker;
  do {
    marker = list_page(store, prefix, marker, 1, blobs);
  } while (blobs.empty() && !marker.empty());
  return !blobs.empty();
}

void remove_blob(Datastore& store, const std::string& name) {
  https::Request request = store.request("DELETE", name);
  request.headers["x-ms-delete-snapshots"] = "include";
  if (const https::Response response = store.call(request);
      !response.ok() && !is_absent(response)) {
    throw store.refusal("delete " + name, response);
  }
}

}  // namespace

std::vector<Blob> list_blobs(Datastore& store, const std::string& prefix) {
  std::vector<Blob> blobs;
  std::string marker;
  do {
    marker = list_page(store, prefix, marker, 5000, blobs);
  } while (!marker.empty());
  return blobs;
}

Presence look_up(Datastore& store, const std::string& name) {
  if (!name.empty() && !name.ends_with('/')) {
    const https::Response response = store.call(store.request("HEAD", name));
    if (response.ok()) {
      return value_of(response.headers, "x-ms-meta-hdi_isfolder") == "true" ? Presence::folder
                                                                            : Presence::file;
    }
    if (!is_absent(response)) {
      throw store.refusal("show " + name, response);
    }
    return look_up(store, name + "/");
  }
  return has_blobs_under(store, name) ? Presence::folder : Presence::absent;
}

bool download(Datastore& store, const std::string& name, const fs::path& file) {
  const fs::path draft = file.native() + ".part";
  const OnExit tidy([&] { remove_tree(draft); });
  Fd output;
  std::optional<Md5> md5;
  https::Request request = store.request("GET", name);
  request.receive = [&](std::string_view bytes) {
    write_all(output.get(), bytes);
    md5->update(bytes);
  };
  const https::Response response = store.call(request, [&] {
    output = open_file(draft, O_WRONLY | O_CREAT | O_TRUNC);
    md5.emplace();
  });
  if (is_absent(response)) {
    return false;
  }
  if (!response.ok()) {
    throw store.refusal("read " + name, response);
  }
  if (!response.headers.contains("x-ms-blob-type")) {
    throw providers::Outage(
        "Blob Storage answered with something that is not a blob; a proxy may be in the way");
  }
  if (const std::string stored = value_of(response.headers, "content-md5");
      !stored.empty() && stored != md5->base64()) {
    throw providers::Outage(fmt::format("{} arrived with a wrong checksum", name));
  }
  fs::rename(draft, file);
  return true;
}

std::string read_end(Datastore& store, const Blob& blob, uint64_t size) {
  https::Request request = store.request("GET", blob.name);
  if (blob.size > size) {
    request.headers["x-ms-range"] = fmt::format("bytes={}-{}", blob.size - size, blob.size - 1);
  }
  https::Response response = store.call(request);
  if (!response.ok()) {
    throw store.refusal("read " + blob.name, response);
  }
  return std::move(response.body);
}

void remove_blobs(Datastore& store, const Strings& names) {
  plugin::for_each_in_parallel(names, [&](const std::string& name) { remove_blob(store, name); });
}

}  // namespace jobctl::azure
