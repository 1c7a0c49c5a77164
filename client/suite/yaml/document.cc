#include "client/suite/yaml/document.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "base/text.h"
#include "client/suite/spelling_hints.h"
#include "client/suite/yaml/source_text.h"

namespace assay::client {
namespace {

// An exception is the only way to stop yaml-cpp from inside a handler.
struct Refusal {
  absl::Status status;
};

Node NodeAt(const YAML::Mark& mark, const std::string& file) {
  return {
      .line = std::max(mark.line, 0) + 1, .column = std::max(mark.column, 0) + 1, .file = &file};
}

// Builds the tree from events, because yaml-cpp's own takes duplicate keys, ignores merge keys and
// has no limits.
class TreeBuilder : public YAML::EventHandler {
 public:
  TreeBuilder(const std::string& file, const SuiteLimits& limits, std::deque<Node>& nodes)
      : file_(file), limits_(limits), nodes_(nodes) {}

  const Node* root() const { return root_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At some stray characters, yaml-cpp gives empty documents for ever.
    if (mark.pos == document_start_) throw Refusal{NodeAt(mark, file_).Error("this is not YAML")};
    document_start_ = mark.pos;
    anchors_.clear();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Node& node = Make(mark, Node::Kind::kNull);
    // The mark of a value that was left out is that of whatever follows it.
    if (!open_.empty() && open_.back().node->is_mapping() &&
        open_.back().children.size() % 2 == 1) {
      node.line = open_.back().children.back()->line;
      node.column = open_.back().children.back()->column;
    }
    Complete(node, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto named = anchors_.find(anchor);
    const Node alias = NodeAt(mark, file_);
    if (named == anchors_.end()) throw Refusal{alias.Error("this alias is inside its own anchor")};
    Charge(alias, named->second->weight, named->second->height);
    Attach(*named->second);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    constexpr int64_t kBytesPerNode = 64;
    Node& node = Make(mark, Node::Kind::kScalar, 1 + std::ssize(value) / kBytesPerNode);
    node.text = Printable(value);
    node.quoted = tag == "!" || tag == "tag:yaml.org,2002:str";
    CheckTag(node, tag);
    Complete(node, anchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    Begin(Make(mark, Node::Kind::kList), tag, anchor);
  }
  void OnSequenceEnd() override { End(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    Begin(Make(mark, Node::Kind::kMapping), tag, anchor);
  }
  void OnMapEnd() override { End(); }

 private:
  struct OpenNode {
    Node* node;
    YAML::anchor_t anchor;
    std::vector<const Node*> children = {};  // In a mapping, keys and values in turn.
  };

  // Reading `!include x.yaml` as the text "x.yaml" would be a silent misreading.
  static void CheckTag(const Node& node, const std::string& tag) {
    if (tag.size() <= 1 || tag.starts_with("tag:yaml.org,2002:")) return;
    throw Refusal{node.Error("the tag {} means nothing in a suite", Quoted(tag))};
  }

  static bool IsMergeKey(const Node& key) { return key.text == "<<" && !key.quoted; }

  static void Merge(const Node& source, std::set<std::string_view>& taken, Node& mapping) {
    if (!source.is_mapping()) throw Refusal{source.Error("'<<' merges mappings only")};
    for (const Node::Entry& entry : source.entries) {
      if (taken.insert(entry.key->text).second) mapping.entries.push_back(entry);
    }
  }

  static void FillMapping(const std::vector<const Node*>& children, Node& mapping) {
    std::map<std::string_view, const Node*> written;
    std::set<std::string_view> taken;
    for (size_t i = 0; i + 1 < children.size(); i += 2) {
      const Node& key = *children[i];
      if (!key.is_scalar()) throw Refusal{key.Error("expected a key")};
      if (const auto [first, is_new] = written.emplace(key.text, &key); !is_new) {
        throw Refusal{key.Error("duplicate key {}, first written on line {}", Quoted(key.text),
                                first->second->line)};
      }
      taken.insert(key.text);
    }
    for (size_t i = 0; i + 1 < children.size(); i += 2) {
      const Node& value = *children[i + 1];
      if (!IsMergeKey(*children[i])) {
        mapping.entries.push_back({children[i], &value});
      } else if (value.is_list()) {
        for (const Node* source : value.items) Merge(*source, taken, mapping);
      } else {
        Merge(value, taken, mapping);
      }
    }
  }

  void Charge(const Node& place, int64_t weight, int height) {
    total_weight_ += weight;
    if (total_weight_ > limits_.nodes.most) {
      throw Refusal{place.Blame(
          limits_.nodes.Exceeded("the suite is too large with its aliases expanded", "node"))};
    }
    if (std::ssize(open_) + height > limits_.depth.most) {
      throw Refusal{place.Blame(limits_.depth.Exceeded("the nesting is too deep", "level"))};
    }
  }

  Node& Make(const YAML::Mark& mark, Node::Kind kind, int64_t weight = 1) {
    Node& node = nodes_.emplace_back(NodeAt(mark, file_));
    node.kind = kind;
    node.weight = weight;
    node.height = node.is_list() || node.is_mapping() ? 1 : 0;
    Charge(node, weight, node.height);
    return node;
  }

  void Begin(Node& node, const std::string& tag, YAML::anchor_t anchor) {
    CheckTag(node, tag);
    open_.push_back({&node, anchor});
  }

  void End() {
    OpenNode ended = std::move(open_.back());
    open_.pop_back();
    Node& node = *ended.node;
    for (const Node* child : ended.children) {
      node.weight += child->weight;
      node.height = std::max(node.height, child->height + 1);
    }
    if (node.is_list()) {
      node.items = std::move(ended.children);
    } else {
      FillMapping(ended.children, node);
    }
    Complete(node, ended.anchor);
  }

  void Complete(const Node& node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = &node;
    Attach(node);
  }

  void Attach(const Node& node) {
    if (!open_.empty()) {
      open_.back().children.push_back(&node);
    } else if (!node.is_null()) {
      if (root_ != nullptr)
        throw Refusal{node.Error("a file holds one suite, but here a second YAML document starts")};
      root_ = &node;
    }
  }

  const std::string& file_;
  const SuiteLimits& limits_;
  std::deque<Node>& nodes_;
  std::vector<OpenNode> open_;
  std::map<YAML::anchor_t, const Node*> anchors_;
  const Node* root_ = nullptr;
  int64_t total_weight_ = 0;
  int document_start_ = -1;
};

// yaml-cpp reads all of a bracketed list before it reports any of it, which for a huge one takes
// seconds and gigabytes. These counts also take in quotes and comments, hence the slack.
absl::Status CheckBrackets(std::string_view text, const std::string& file,
                           const SuiteLimits& limits) {
  constexpr int64_t kSlack = 100'000;
  int64_t open = 0;
  int64_t items = 0;
  Node place = {.file = &file};
  for (const char letter : text) {
    if (letter == '[' || letter == '{') ++open;
    if ((letter == ']' || letter == '}') && open > 0) --open;
    if (open > limits.depth.most + kSlack) {
      return place.Blame(limits.depth.Exceeded("the nesting is too deep", "level"));
    }
    if (letter == ',' && ++items > limits.nodes.most + kSlack) {
      return place.Blame(limits.nodes.Exceeded("the suite has too many values", "node"));
    }
    place.line += letter == '\n' ? 1 : 0;
    place.column = letter == '\n' ? 1 : place.column + 1;
  }
  return absl::OkStatus();
}

}  // namespace

const Node* Node::Find(std::string_view key) const {
  for (const Entry& entry : entries) {
    if (entry.key->text == key) return entry.value;
  }
  return nullptr;
}

std::string Node::Origin() const { return fmt::format("{}:{}:{}", *file, line, column); }

absl::Status Node::Blame(const absl::Status& status) const {
  return status.ok() ? status : WithContext(status, Origin());
}

absl::StatusOr<Document> Document::Parse(std::string text, std::string_view file,
                                         const SuiteLimits& limits) {
  Document document;
  document.file_ = std::make_unique<const std::string>(Printable(file));
  document.nodes_ = std::make_unique<std::deque<Node>>();
  text = RepairSource(text);
  ASSAY_RETURN_IF_ERROR(CheckBrackets(text, *document.file_, limits));
  std::istringstream stream(text);
  TreeBuilder builder(*document.file_, limits, *document.nodes_);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const Refusal& refusal) {
    return refusal.status;
  } catch (const YAML::Exception& error) {
    return NodeAt(error.mark, *document.file_)
        .Error("bad YAML: {}", ExplainSyntaxError(text, error.mark.line, error.msg));
  }
  if (builder.root() == nullptr)
    return InvalidArgument("{}:1:1: the file is empty", *document.file_);
  document.root_ = builder.root();
  return document;
}

}  // namespace assay::client
