#pragma once

#include "server/store/catalog.h"

namespace warpline::server {

Result<ListRange> RangeOf(const v1::Page& page);
// Empty for 0, the end of a list.
std::string PageToken(int64_t next);

// Cuts a whole table down to the rows that `page` asks for.
Status KeepPage(const v1::Page& page, v1::Table* table);

}  // namespace warpline::server
