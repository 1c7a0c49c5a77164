// Runs a test's body on each instruction set that this processor has.
#ifndef ASSAY_TESTS_SUPPORT_INSTRUCTION_SETS_H_
#define ASSAY_TESTS_SUPPORT_INSTRUCTION_SETS_H_

#include <gtest/gtest.h>

#include "tensor/simd/dispatch.h"

namespace assay {

// The best comes last, and stays in use.
template <typename Body>
void ForEachInstructionSet(Body body) {
  for (int set = 0; set <= static_cast<int>(simd::SupportedInstructionSet()); ++set) {
    SCOPED_TRACE(testing::Message() << "instruction set " << set);
    simd::UseInstructionSet(static_cast<simd::InstructionSet>(set));
    body();
  }
}

}  // namespace assay

#endif  // ASSAY_TESTS_SUPPORT_INSTRUCTION_SETS_H_
