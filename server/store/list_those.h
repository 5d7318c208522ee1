#pragma once

#include "server/store/catalog.h"

namespace warpline::server {

// A stretch of a list without the items that `wanted` turns down, for a test that SQL cannot make.
// It asks `list` for as many stretches as it takes to fill this one.
template <typename Item, typename List, typename Wanted>
Result<Listed<Item>> ListThose(ListRange range, List list, Wanted wanted) {
  Listed<Item> those;
  do {
    ASSIGN_OR_RETURN(Listed<Item> some, list(range));
    for (Item& item : some.items) {
      if (!wanted(item)) continue;
      range.max_items -= std::min<size_t>(range.max_items, 1);
      range.max_bytes -= std::min<size_t>(range.max_bytes, item.ByteSizeLong());
      those.items.push_back(std::move(item));
    }
    range.after = those.next = some.next;
  } while (those.next != 0 && range.max_items > 0 && range.max_bytes > 0);
  return those;
}

}  // namespace warpline::server
