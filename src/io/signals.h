#pragma once

#include <string>

namespace netc {

/// For `main`, since a library leaves signals alone. After it, a signal that ends the process first removes the
/// temporary files; a closed pipe ends it silently; a write past the file size limit fails like any other; and a
/// mapped file that shrinks reads as zeros, which `InputFile::verify` then reports.
void install_signal_handlers();

/// The string must stay as it is until `keep_on_signal`.
void remove_on_signal(const std::string& path);
void keep_on_signal(const std::string& path);

/// Only once the handlers are installed. A program that links the library may outlive its files' contents, and a
/// mapping would then crash it or change its weights, so it gets copies.
bool may_map_files();

/// Fails if zeros have stood in for a page of some mapped file. Verify every file first: one that was cut short is the
/// likelier cause, and has a name.
void require_no_lost_pages();

}  // namespace netc
