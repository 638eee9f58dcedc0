#pragma once

// Users' names and paths, made safe to stand as text in each format.

#include <string>
#include <string_view>

namespace netc {

/// For an element or an attribute. What XML cannot hold, such as a control character, becomes U+FFFD.
std::string xml_text(std::string_view text);

/// For a paragraph or a table's cell, in GitHub's Markdown.
std::string markdown_text(std::string_view text);

/// For a label in double quotes.
std::string mermaid_text(std::string_view text);

/// For the message of a GitHub Actions workflow command, and for the value of one of its properties.
std::string annotation_text(std::string_view text);
std::string annotation_property(std::string_view text);

/// For a log or a terminal: on one line, or with its line breaks kept.
std::string line_text(std::string_view text);
std::string terminal_text(std::string_view text);

}  // namespace netc
