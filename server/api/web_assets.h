#pragma once

#include <span>
#include <string_view>

namespace warpline::server {

struct WebAsset {
  // Such as "/index.html".
  std::string_view path;
  std::string_view data;
  // Empty for a kind of file that is compressed already.
  std::string_view gzipped;
};

// The built web application. cmake/embed.cmake generates the definition.
std::span<const WebAsset> WebAssets();

}  // namespace warpline::server
