#include "property/draw/choices.hpp"

#include <rapidcheck.h>

#include <mutex>
#include <optional>

namespace assay::property {
namespace {

/// RapidCheck keeps the running generator in a global, so only one job shrinks at a time.
std::mutex rapidcheck_mutex;

/// While a draft is only built, its choices take the streams that RapidCheck would hand them.
thread_local std::optional<rc::Random> unshrunk_choices;

rc::Shrinkable<Draft> shrinkable_of(const Builder& builder, std::uint64_t seed) {
  return rc::gen::exec([builder] {
    unshrunk_choices.reset();
    return builder();
  })(rc::Random(seed), rc::kNominalSize);
}

}  // namespace

std::int64_t choose(std::int64_t simplest, const std::function<std::int64_t(Rng&)>& sample) {
  if (unshrunk_choices) {
    Rng rng(unshrunk_choices->split().next());
    return sample(rng);
  }
  const auto simpler = [simplest](std::int64_t value) {
    return rc::shrink::towards(value, simplest);
  };
  return *rc::Gen<std::int64_t>([&](rc::Random random, int /*size*/) {
    Rng rng(random.next());
    return rc::shrinkable::shrinkRecur(sample(rng), simpler);
  });
}

Draft build(const Builder& builder, std::uint64_t seed) {
  unshrunk_choices.emplace(seed);
  return builder();
}

Draft shrink_choices(const Builder& builder, std::uint64_t seed, const StillFails& still_fails,
                     int tries) {
  std::unique_lock lock(rapidcheck_mutex);
  const rc::Shrinkable<Draft> start = shrinkable_of(builder, seed);
  Draft best = start.value();
  rc::Seq<rc::Shrinkable<Draft>> candidates = start.shrinks();
  while (tries > 0) {
    const rc::Maybe<rc::Shrinkable<Draft>> candidate = candidates.next();
    if (!candidate) {
      break;
    }
    Draft draft = candidate->value();
    bool fails = draft == best;
    if (!fails) {
      --tries;
      lock.unlock();
      fails = still_fails(draft);
      lock.lock();
    }
    if (fails) {
      best = std::move(draft);
      candidates = candidate->shrinks();
    }
  }
  return best;
}

}  // namespace assay::property
