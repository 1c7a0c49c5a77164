// Which GPU a batch should get, and whether there is room for it there.
#ifndef ASSAY_SERVER_DAEMON_SCHEDULING_GPU_LEDGER_H_
#define ASSAY_SERVER_DAEMON_SCHEDULING_GPU_LEDGER_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "server/daemon/scheduling/task.h"

namespace assay::daemon {

class GpuLedger {
 public:
  explicit GpuLedger(const Budget& budget);

  // The best GPU for a batch that needs any, whether or not it has room now.
  std::optional<int> Choose(const GpuNeed& need, GpuSet in_service) const;
  // On the GPUs that it names and on `chosen`. A batch larger than a GPU's budget takes all of it.
  bool HasRoom(const GpuNeed& need, std::optional<int> chosen) const;
  // `sign` is +1 when the batch starts, and -1 when it ends.
  void Account(const GpuNeed& need, std::optional<int> chosen, int sign);

 private:
  struct Gpu {
    int64_t budget;
    int most_batches;
    int64_t used = 0;
    int batches = 0;
    int exclusive_batches = 0;

    int64_t ShareOf(const GpuNeed& need) const;
    bool HasRoom(const GpuNeed& need) const;
  };

  std::vector<Gpu> gpus_;
};

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_SCHEDULING_GPU_LEDGER_H_
