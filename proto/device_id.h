// A device, as suites, case names, reports and metrics name it: "cpu", "cuda" or "cuda:N".
#ifndef ASSAY_PROTO_DEVICE_ID_H_
#define ASSAY_PROTO_DEVICE_ID_H_

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

namespace assay {

class DeviceId {
 public:
  static constexpr DeviceId Cpu() { return DeviceId(kCpu); }
  // Whichever GPU the host chooses.
  static constexpr DeviceId AnyGpu() { return DeviceId(kAnyGpu); }
  static constexpr DeviceId Gpu(int number) { return DeviceId(number); }

  // Takes only the names that `Name` gives.
  static std::optional<DeviceId> Parse(std::string_view name) {
    constexpr size_t kMostDigits = 6;
    if (name == kCpuName) return Cpu();
    if (name == kGpuName) return AnyGpu();
    if (!name.starts_with(kGpuPrefix)) return std::nullopt;
    name.remove_prefix(kGpuPrefix.size());
    unsigned number = 0;
    const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number);
    if (error != std::errc() || end != name.data() + name.size() || name.size() > kMostDigits)
      return std::nullopt;
    return Gpu(static_cast<int>(number));
  }

  std::string Name() const {
    if (number()) return std::string(kGpuPrefix) + std::to_string(value_);
    return std::string(is_cpu() ? kCpuName : kGpuName);
  }

  constexpr bool is_cpu() const { return value_ == kCpu; }
  constexpr bool is_gpu() const { return value_ != kCpu; }
  // Returns N for "cuda:N", and otherwise nothing.
  constexpr std::optional<int> number() const {
    return value_ >= 0 ? std::optional(value_) : std::nullopt;
  }
  // The device without its number: "cpu" or "cuda". A kernel is written for a kind of device.
  constexpr DeviceId kind() const { return is_cpu() ? Cpu() : AnyGpu(); }

  constexpr bool Covers(DeviceId other) const { return *this == other || *this == other.kind(); }
  constexpr bool operator==(const DeviceId&) const = default;

 private:
  static constexpr int kCpu = -2;
  static constexpr int kAnyGpu = -1;
  static constexpr std::string_view kCpuName = "cpu";
  static constexpr std::string_view kGpuName = "cuda";
  static constexpr std::string_view kGpuPrefix = "cuda:";

  constexpr explicit DeviceId(int value) : value_(value) {}

  int value_;
};

// Whether a kernel can be written for the device of this name.
inline bool IsKindOfDevice(std::string_view name) {
  const std::optional<DeviceId> device = DeviceId::Parse(name);
  return device && !device->number();
}

// What a case that compares the CPU with a GPU has in the place of a device's name.
inline std::string BothDevices(DeviceId gpu = DeviceId::AnyGpu()) {
  return DeviceId::Cpu().Name() + "+" + gpu.Name();
}

}  // namespace assay

#endif  // ASSAY_PROTO_DEVICE_ID_H_
