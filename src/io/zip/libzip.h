#pragma once

// libzip, to be included in place of <zip.h>. A distribution's shared libzip brings OpenSSL with it, and loading the
// two would add a third to a small job's time. So within namespace netc each of its functions is hidden by a stand-in
// that loads the library when it is first called. A static libzip is called directly.

#include <dlfcn.h>
#include <zip.h>

#include "base/diagnostic.h"

#ifdef NETC_LIBZIP_SONAME
namespace netc {

inline void* libzip_symbol(const char* name) {
  void* const library = dlopen(NETC_LIBZIP_SONAME, RTLD_LAZY);
  void* const symbol = library != nullptr ? dlsym(library, name) : nullptr;
  if (symbol == nullptr) fail(Code::Io, ".npz and PyTorch files need libzip, which cannot be loaded: {}", dlerror());
  return symbol;
}

#define NETC_ON_DEMAND(name)                                                                    \
  inline constexpr auto name /* NOLINT(bugprone-macro-parentheses) */ = [](auto... arguments) { \
    static const auto function = reinterpret_cast<decltype(&::name)>(libzip_symbol(#name));     \
    return function(arguments...);                                                              \
  }

NETC_ON_DEMAND(zip_close);
NETC_ON_DEMAND(zip_discard);
NETC_ON_DEMAND(zip_error_code_zip);
NETC_ON_DEMAND(zip_error_fini);
NETC_ON_DEMAND(zip_error_init);
NETC_ON_DEMAND(zip_error_set);
NETC_ON_DEMAND(zip_error_strerror);
NETC_ON_DEMAND(zip_error_to_data);
NETC_ON_DEMAND(zip_fclose);
NETC_ON_DEMAND(zip_file_add);
NETC_ON_DEMAND(zip_file_get_error);
NETC_ON_DEMAND(zip_file_set_mtime);
NETC_ON_DEMAND(zip_file_strerror);
NETC_ON_DEMAND(zip_fopen_index);
NETC_ON_DEMAND(zip_fread);
NETC_ON_DEMAND(zip_get_num_entries);
NETC_ON_DEMAND(zip_open_from_source);
NETC_ON_DEMAND(zip_set_file_compression);
NETC_ON_DEMAND(zip_source_file);
NETC_ON_DEMAND(zip_source_filep_create);
NETC_ON_DEMAND(zip_source_free);
NETC_ON_DEMAND(zip_source_function_create);
NETC_ON_DEMAND(zip_source_seek_compute_offset);
NETC_ON_DEMAND(zip_source_tell);
NETC_ON_DEMAND(zip_stat_index);
NETC_ON_DEMAND(zip_strerror);

#undef NETC_ON_DEMAND

}  // namespace netc
#endif
