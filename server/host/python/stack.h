// The stacks that Python's `faulthandler` prints.
#ifndef ASSAY_SERVER_HOST_PYTHON_STACK_H_
#define ASSAY_SERVER_HOST_PYTHON_STACK_H_

#include <string>
#include <string_view>

namespace assay::host {

// The signal on which assay's Python processes print theirs.
int PythonStackSignal();

// Without the frames of assay, pytest and the import system. Other lines stay.
std::string WithoutPlumbing(std::string_view text);

// The innermost frame in a file below `root`, as "a/b.py:12, in name"; empty if there is none.
std::string InnermostFrame(std::string_view text, std::string_view root);

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_PYTHON_STACK_H_
