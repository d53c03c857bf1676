#include "ir/catalog.hpp"

#include <algorithm>
#include <shared_mutex>
#include <unordered_map>

#include "ir/lexer.hpp"

namespace oarlock::ir {
namespace {

const char* or_empty(const char* text) { return text ? text : ""; }

struct Catalog {
  Catalog() {
    const auto define = [&](const char* name, const char* signature, const char* doc,
                            uint32_t traits = 0) {
      return add(
          std::make_unique<OpRecord>(oar_op_def{sizeof(oar_op_def), name, signature, doc, traits}));
    };
    builtin = {
        define("builtin.input", "; name: string, loose: bool = false",
               "An input of the program. If loose, its declared dimensions do not bind."),
        define("builtin.output", "x; name: string, squeeze?: ints -> none",
               "An output of the program. The axes in `squeeze` go where a run gives them size 1."),
        define("builtin.constant", "", "A tensor that the program holds.", OAR_TRAIT_PURE),
        define("builtin.get_parameter", "; name: string", "The value of a parameter."),
        define("builtin.set_parameter", "x; name: string -> none",
               "Gives a parameter a new value for the rest of the run."),
        define("builtin.yield", "values* -> none", "Ends a region with its results."),
    };
    define("builtin.fail", "; message: string -> results*", "Fails the run that reaches it.");
  }

  const OpRecord* add(std::unique_ptr<OpRecord> record) {
    const std::unique_lock lock(mutex);
    std::unique_ptr<OpRecord>& latest = records[record->name];
    if (latest) replaced.push_back(std::move(latest));
    return (latest = std::move(record)).get();
  }

  std::shared_mutex mutex;
  std::unordered_map<std::string_view, std::unique_ptr<OpRecord>> records;
  std::unordered_map<std::string_view, const oar_parametric_def*> parametrics;
  std::vector<std::unique_ptr<OpRecord>> replaced;  // Programs may still point at them.
  Builtin builtin{};
};

Catalog& catalog() {
  static Catalog* const instance = new Catalog;  // Other threads may still use it at exit.
  return *instance;
}

}  // namespace

OpRecord::OpRecord(const oar_op_def& given)
    : name(or_empty(given.name)),
      signature_text(or_empty(given.signature)),
      doc(or_empty(given.doc)),
      samples(or_empty(given.samples)),
      def(given),
      signature(with_context([&] { return cat("the signature of ", name); },
                             [&] { return Signature(signature_text); })) {
  require(is_identifier(name) && dialect_of(name) != name, "the operator name '", name,
          "' is not of the form dialect.name");
}

const Builtin& builtin() { return catalog().builtin; }

void add_op(std::unique_ptr<OpRecord> record) { catalog().add(std::move(record)); }

const OpRecord* find_op(std::string_view name) {
  const std::shared_lock lock(catalog().mutex);
  const auto found = catalog().records.find(name);
  return found == catalog().records.end() ? nullptr : found->second.get();
}

std::vector<const OpRecord*> all_ops() {
  const std::shared_lock lock(catalog().mutex);
  std::vector<const OpRecord*> records;
  for (const auto& [name, record] : catalog().records) records.push_back(record.get());
  std::ranges::sort(records, {}, &OpRecord::name);
  return records;
}

void add_parametric(const ParametricRecord& record) {
  const std::unique_lock lock(catalog().mutex);
  catalog().parametrics[record.name] = &record.def;
}

void verify_parametric(char sigil, std::string_view name,
                       std::span<const Attribute* const> parameters) {
  require(is_identifier(name) && dialect_of(name) != name, "the name '", name,
          "' is not of the form dialect.name");
  std::shared_lock lock(catalog().mutex);
  const auto found = catalog().parametrics.find(cat(sigil, name));
  if (found == catalog().parametrics.end() || !found->second->verify) return;
  const oar_parametric_def& def = *found->second;
  lock.unlock();
  with_context([&] { return cat(sigil, name); },
               [&] { check(def.verify(def.data, parameters.data(), parameters.size())); });
}

}  // namespace oarlock::ir
