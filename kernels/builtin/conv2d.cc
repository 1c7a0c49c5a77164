// conv2d, as a product of matrices that are gathered a tile at a time: filters by taps, times taps
// by the pixels of the output.
#include "kernels/builtin/entry.h"
#include "kernels/builtin/launch/launch.h"
#include "kernels/builtin/tile.h"

namespace assay::builtin {
namespace {

// How the filter moves along the height (axis 0) or the width (axis 1).
struct Slide {
  Slide(const AssayCall* call, int axis)
      : length(call->inputs[0].shape[2 + axis]),
        taps(call->inputs[1].shape[2 + axis]),
        stride(IntsAttr(call, "stride")[axis]),
        padding(IntsAttr(call, "padding")[axis]),
        dilation(IntsAttr(call, "dilation")[axis]),
        places((length + 2 * padding - dilation * (taps - 1) - 1) / stride + 1) {}

  ASSAY_HOST_DEVICE int64_t Start(int64_t place) const { return place * stride - padding; }
  ASSAY_HOST_DEVICE bool Holds(int64_t at) const { return at >= 0 && at < length; }

  int64_t length, taps, stride, padding, dilation, places;
};

// Computes a tile of the filters of one group, at a tile of the pixels of one image.
template <typename T>
class ConvolutionTile {
 public:
  explicit ConvolutionTile(const AssayCall* call)
      : x_(call->inputs[0]),
        weight_(call->inputs[1]),
        bias_(call->num_inputs > 2 ? Input<T>(call, 2) : nullptr),
        bias_step_(call->num_inputs > 2 ? call->inputs[2].strides[0] : 0),
        out_(Output<T>(call, 0)),
        down_(call, 0),
        across_(call, 1),
        groups_(IntAttr(call, "groups")),
        filters_(weight_.shape[0] / groups_),
        pixels_(down_.places * across_.places),
        taps_(weight_.Size(1, 4)) {}

  int64_t Count() const { return x_.shape[0] * groups_ * TilesIn(filters_) * TilesIn(pixels_); }

  ASSAY_HOST_DEVICE void operator()(int64_t index) const {
    const Place at = PlaceOf(index);
    Tile<C> sums, weights, patches;
    sums.Clear(at.rows);
    for (int64_t tap = 0; tap < taps_; tap += kTile) {
      const int depth = PartOfTile(tap, taps_);
      LoadTaps(at, tap, depth, weights, patches);
      sums.AddProduct(weights, patches, at.rows, depth);
    }
    if (bias_) {
      Tile<C>::ForEachRow(at.rows, [&](int row) {
        const C bias = bias_[(at.filter + row) * bias_step_];
        for (C& sum : sums.at[row]) sum += bias;
      });
    }
    T* first = out_ + (at.image * weight_.shape[0] + at.filter) * pixels_ + at.pixel;
    sums.Store(first, at.rows, pixels_, at.columns);
  }

 private:
  using C = Compute<T>;

  struct Place {
    int64_t image, channel, filter, pixel;
    int rows, columns;
    int64_t top[kTile], left[kTile];  // Of each pixel's patch.
  };

  ASSAY_HOST_DEVICE Place PlaceOf(int64_t index) const {
    const int64_t filter = index / TilesIn(pixels_) % TilesIn(filters_) * kTile;
    const int64_t matrix = index / TilesIn(pixels_) / TilesIn(filters_);
    Place at;
    at.image = matrix / groups_;
    at.channel = matrix % groups_ * weight_.shape[1];
    at.filter = matrix % groups_ * filters_ + filter;
    at.pixel = index % TilesIn(pixels_) * kTile;
    at.rows = PartOfTile(filter, filters_);
    at.columns = PartOfTile(at.pixel, pixels_);
    int64_t y = at.pixel / across_.places;
    int64_t x = at.pixel % across_.places;
    for (int i = 0; i < kTile; ++i) {
      at.top[i] = down_.Start(y);
      at.left[i] = across_.Start(x);
      if (Wraps(x, across_.places)) ++y;
    }
    return at;
  }

  ASSAY_HOST_DEVICE void LoadTaps(const Place& at, int64_t first, int depth, Tile<C>& weights,
                                  Tile<C>& patches) const {
    int64_t channel = first / across_.taps / down_.taps;
    int64_t tap_y = first / across_.taps % down_.taps;
    int64_t tap_x = first % across_.taps;
    Tile<C>::ForEachRow(depth, [&](int tap) {
      Tile<C>::ForEachRow(at.rows, [&](int row) {
        weights.at[row][tap] = weight_(at.filter + row, channel, tap_y, tap_x);
      });
      for (int i = 0; i < kTile; ++i) {
        const int64_t y = at.top[i] + tap_y * down_.dilation;
        const int64_t x = at.left[i] + tap_x * across_.dilation;
        const bool inside = down_.Holds(y) && across_.Holds(x);
        patches.at[tap][i] = inside ? C(x_(at.image, at.channel + channel, y, x)) : 0;
      }
      if (Wraps(tap_x, across_.taps) && Wraps(tap_y, down_.taps)) ++channel;
    });
  }

  // Steps an index, and says whether it went back to 0. That is cheaper than to divide again.
  static ASSAY_HOST_DEVICE bool Wraps(int64_t& index, int64_t length) {
    if (++index == length) index = 0;
    return index == 0;
  }

  View<const T> x_;
  View<const T> weight_;
  const T* bias_;
  int64_t bias_step_;
  T* out_;
  Slide down_;
  Slide across_;
  int64_t groups_;
  int64_t filters_;  // In a group.
  int64_t pixels_;
  int64_t taps_;
};

AssayStatus Conv2d(const AssayCall* call) {
  return DispatchInput<Floats>(call, [&]<typename T>() {
    const ConvolutionTile<T> tile(call);
    ForEach(call, tile.Count(), tile);
    return ASSAY_OK;
  });
}

AssayTensorType Conv2dType(const AssayCall* call, size_t /*index*/) {
  const DLTensor& x = call->inputs[0];
  return {x.dtype,
          4,
          {x.shape[0], call->inputs[1].shape[0], Slide(call, 0).places, Slide(call, 1).places}};
}

}  // namespace

ASSAY_BUILTIN(conv2d, Conv2dType, Conv2d)

}  // namespace assay::builtin
