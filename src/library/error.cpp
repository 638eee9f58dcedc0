#include <new>
#include <system_error>

#include "library/internals.h"
#include "report/diagnostic_text.h"

namespace netc {
namespace {

std::vector<Fault> faults_in(const std::vector<Diagnostic>& diagnostics) {
  std::vector<Fault> faults;
  faults.reserve(diagnostics.size());
  for (const Diagnostic& each : diagnostics) {
    faults.push_back({name_of(each.code), each.message, each.file, each.span.line, each.span.column});
  }
  return faults;
}

}  // namespace

FailureError::FailureError(ScriptFailure cause)
    : Error(diagnostics_text(cause.diagnostics, cause.script.get(), false), faults_in(cause.diagnostics)),
      failure(std::move(cause)) {}

ScriptFailure current_failure() {
  try {
    throw;
  } catch (const FailureError& error) {
    return error.failure;
  } catch (const ScriptFailure& failure) {
    return failure;
  } catch (const Failure& failure) {
    return ScriptFailure(failure.diagnostics);
  } catch (const std::bad_alloc&) {
    return ScriptFailure({{Code::Resource, "there is not enough memory for this job"}});
  } catch (const std::system_error& error) {
    return ScriptFailure({{Code::Io, error.what()}});
  }
}

}  // namespace netc
