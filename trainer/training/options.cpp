#include "trainer/training/options.hpp"

#include <bit>
#include <cmath>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "common/base/environment.hpp"
#include "common/base/error.hpp"
#include "common/base/units.hpp"
#include "common/base/version.hpp"

namespace jobctl::trainer {
namespace {

// In the order of the enumerators.
constexpr std::string_view optimizer_names = "sgd|adamw";
constexpr std::string_view schedule_names = "constant|cosine";
constexpr std::string_view scaling_names = "none|linear|sqrt";
constexpr std::string_view mode_names = "exact|fast";
constexpr std::string_view device_names = "auto|cpu|cuda";

constexpr int64_t most_steps = int64_t{1} << 38;  // times the largest batch, it fits 63 bits
constexpr int largest_batch = 1 << 24;

template <typename Enum>
std::string name_among(std::string_view names, Enum value) {
  return std::string(split(names, '|')[static_cast<size_t>(value)]);
}

// Every option reaches CLI11 as text: its own conversions take 010 for eight, and are slow to
// build.
class OptionList {
 public:
  using Reader = std::function<void(const std::string&)>;

  explicit OptionList(CLI::App& app) : app_(app) {}
  void heading(const char* text) { heading_ = text; }

  CLI::Option* add(const std::string& name, std::string_view value, const std::string& help,
                   const Reader& read) {
    const auto read_last = [read](const CLI::results_t& values) {
      read(values.back());
      return true;
    };
    return app_.add_option(name, CLI::callback_t(read_last), help)
        ->type_name(std::string(value))
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast)
        ->group(heading_);
  }

  CLI::Option* text(const std::string& name, std::string_view value, std::string& target,
                    const std::string& help) {
    return add(name, value, help, [&target](const std::string& given) { target = given; });
  }

  template <typename Target>
  CLI::Option* whole(const std::string& name, Target& target, int64_t least, int64_t most,
                     const std::string& help) {
    return add(name, "N", help, [=, &target](const std::string& given) {
      const int64_t value = parse_integer(given).value_or(least - 1);
      if (value < least || value > most) {
        throw bad_input("{} {}: expected a whole number from {} to {}", name, given, least, most);
      }
      target = value;
    });
  }

  CLI::Option* real(const std::string& name, double& target, double below,
                    const std::string& help) {
    return add(name, "X", help, [=, &target](const std::string& given) {
      target = parse_double(given).value_or(-1);
      if (std::isnan(target) || target < 0 || target >= below) {
        throw bad_input("{} {}: expected a number from 0{}", name, given,
                        std::isinf(below) ? "" : fmt::format(" and below {}", below));
      }
    });
  }

  void duration(const std::string& name, Seconds& target, const std::string& help) {
    add(name, "TIME", help, [=, &target](const std::string& given) {
      target = parse_duration(given).value_or(Seconds(0));
      if (target <= Seconds(0)) {
        throw bad_input("{} {}: expected a duration, such as 30s or 5m", name, given);
      }
    });
  }

  void one_of(const std::string& name, std::string_view names, const std::string& help,
              const std::function<void(size_t)>& choose) {
    add(name, names, help, [=](const std::string& given) {
      const auto choices = split(names, '|');
      const auto found = std::ranges::find(choices, to_lower(given));
      if (found == choices.end()) {
        throw bad_input("{} {}: expected one of {}", name, given, replace_all(names, "|", ", "));
      }
      choose(found - choices.begin());
    });
  }

  template <typename Enum>
  void choice(const std::string& name, std::string_view names, Enum& target,
              const std::string& help) {
    one_of(name, names, help, [&target](size_t index) { target = static_cast<Enum>(index); });
  }

 private:
  CLI::App& app_;
  std::string heading_;
};

Shape parse_shape(const std::string& text) {
  constexpr int64_t largest = 1 << 26;
  std::vector<int> sizes;
  int64_t product = 1;
  for (const std::string_view piece : split(text, 'x')) {
    sizes.push_back(
        static_cast<int>(std::clamp<int64_t>(parse_integer(piece).value_or(0), 0, largest + 1)));
    product = std::min(product * sizes.back(), largest + 1);
  }
  if (sizes.size() < 2 || sizes.size() > 3 || product == 0 || product > largest) {
    throw bad_input(
        "--shape {}: expected HEIGHTxWIDTH or HEIGHTxWIDTHxCHANNELS, of at most {} "
        "values",
        text, largest);
  }
  return {sizes[0], sizes[1], sizes.size() == 3 ? sizes[2] : 1};
}

void add_data_options(OptionList& list, DataOptions& data) {
  list.heading("Data");
  list.text("--data", "DIR|FILE|synthetic", data.data, "IDX, NPY or CSV, gzipped or not");
  list.text("--labels", "FILE", data.labels, "The labels, if their name does not show it");
  list.text("--test-data", "FILE", data.test_data, "The examples to evaluate on");
  list.text("--test-labels", "FILE", data.test_labels, "Their labels");
  list.real("--holdout", data.holdout, 1, "The share to evaluate on without a test file [0.2]");
  list.text("--label-column", "NAME|N", data.csv.label_column, "Of a CSV file; N counts from 1");
  list.add("--ignore-columns", "A,B", "Of a CSV file", [&data](const std::string& given) {
    for (const std::string_view name : split(given, ',')) {
      data.csv.ignored_columns.emplace_back(trim(name));
    }
  });
  list.one_of("--decimal", "point|comma",
              "A CSV file's decimal mark, where its numbers leave it open",
              [&data](size_t index) { data.csv.decimal_mark = index == 0 ? '.' : ','; });
  list.add("--shape", "HxW[xC]", "Read each example as an image of this size",
           [&data](const std::string& given) { data.shape = parse_shape(given); });
  list.whole("--classes", data.classes, 2, 1 << 20, "[as many as the labels show]");
  list.whole("--train-examples", data.train_examples, 1, INT32_MAX, "Use only the first N");
  list.whole("--test-examples", data.test_examples, 1, INT32_MAX, "Use only the first N");
  list.whole("--data-seed", data.seed, 0, INT64_MAX, "Of synthetic data and the holdout [0]");
}

void add_training_options(OptionList& list, Options& options) {
  Recipe& recipe = options.recipe;
  list.heading("Training");
  list.text("--model", "cnn|mlp|LAYERS", options.model,
            "Such as conv:32,relu,pool:2,dropout:0.25,linear [cnn for images, else mlp]");
  auto* epochs = list.real("--epochs", options.epochs, INFINITY, "[5]");
  list.whole("--steps", options.steps, 0, most_steps, "Instead of --epochs")->excludes(epochs);
  list.whole("--batch-size", recipe.batch_size, 1, largest_batch, "Of all workers together [256]");
  list.whole("--seed", recipe.seed, 0, INT64_MAX,
             "Of weights, order and dropout [$JOBCTL_SEED, or 0]")
      ->envname("JOBCTL_SEED");
  list.choice("--optimizer", optimizer_names, recipe.optimizer, "[sgd]");
  list.real("--lr", options.base_lr, INFINITY, "The peak learning rate [sgd 0.05, adamw 0.002]");
  list.choice("--lr-scaling", scaling_names, options.lr_scaling,
              "Multiply --lr by batch size / base batch, or by its root [none]");
  list.whole("--base-batch", options.base_batch, 1, largest_batch,
             "The batch size that --lr is for");
  list.choice("--schedule", schedule_names, recipe.schedule, "After the warm-up [cosine]");
  list.whole("--warmup-steps", options.warmup_steps, 0, most_steps,
             "[cosine: a twentieth of the steps; constant: 0]");
  list.real("--momentum", recipe.momentum, 1, "For adamw, beta1 [0.9]");
  list.real("--beta2", recipe.beta2, 1, "For adamw [0.999]");
  list.real("--weight-decay", recipe.weight_decay, INFINITY, "[sgd 0.0005, adamw 0.01]");
  list.whole("--shards", recipe.shards, 1, 1024,
             "The parts of a batch; a power of two, and the most workers [16]");
}

void add_running_options(OptionList& list, Options& options) {
  list.heading("Where and how; in exact mode none of these changes the weights");
  list.choice("--device", device_names, options.device, "[auto]");
  list.choice("--mode", mode_names, options.mode, "fast is bf16 on a GPU [exact]");
  list.whole("--threads", options.threads, 1, 1024,
             "Of each worker [$OMP_NUM_THREADS, or its cores]");
  constexpr std::string_view kernel_names = "auto|scalar|avx2|avx512";
  list.one_of("--kernels", kernel_names, "The CPU's instruction set [auto]",
              [=, &options](size_t index) { options.kernels = name_among(kernel_names, index); });
  list.duration("--slow-after", options.slow_after, "Report a worker that is this late [5s]");
  list.duration("--worker-timeout", options.worker_timeout,
                "Give up on one that is this late [10m]");

  list.heading("Output");
  list.text("--checkpoint-dir", "DIR", options.checkpoint_dir,
            "Save to and resume from here [$JOBCTL_CHECKPOINT_DIR]");
  list.whole("--checkpoint-every", options.checkpoint_every, 1, most_steps, "Steps [15 seconds]");
  list.whole("--stop-after", options.stop_after, 0, most_steps,
             "End at this step; a later run can go on from the checkpoint");
  list.text("--output-dir", "DIR", options.output_dir,
            "For model.safetensors [$JOBCTL_OUTPUT_DIR]");
  list.whole("--log-every", options.log_every, 1, most_steps, "Steps [50]");
  list.whole("--eval-every", options.eval_every, 0, most_steps,
             "Steps; 0 is only at the end [an epoch, and at least 100]");
}

void check_together(const Options& options) {
  if (options.data.data.empty()) {
    throw bad_input("--data is required: a folder, a file, or synthetic; --help lists the options");
  }
  if (!std::has_single_bit<unsigned>(options.recipe.shards)) {
    throw bad_input("--shards {}: expected a power of two", options.recipe.shards);
  }
  if (options.lr_scaling != LrScaling::none && !options.base_batch) {
    throw bad_input("--lr-scaling {} needs --base-batch, the batch size that --lr was tuned for",
                    name_of(options.lr_scaling));
  }
  if (options.mode == Mode::fast && options.device == Device::cpu) {
    throw bad_input("--mode fast runs only on a GPU; use --mode exact or --device cuda");
  }
  if (options.kernels != "auto" && (options.device == Device::cuda || options.mode == Mode::fast)) {
    throw bad_input("--kernels {} is for the CPU; leave it out on a GPU", options.kernels);
  }
}

}  // namespace

std::optional<Options> parse_options(int argc, const char* const* argv) {
  Options options{.checkpoint_dir = own_variable("JOBCTL_CHECKPOINT_DIR"),
                  .output_dir = own_variable("JOBCTL_OUTPUT_DIR")};
  CLI::App app("Trains a classifier, to the same bits on any machine. Several workers: mpirun -n W",
               "jobctl-train");
  app.set_version_flag("--version", fmt::format("jobctl-train {}", version()));
  app.get_formatter()->column_width(34);
  OptionList list(app);
  add_data_options(list, options.data);
  add_training_options(list, options);
  add_running_options(list, options);
  app.add_flag_callback(
         "--probe", [&] { options.probe = true; }, "Also measure the disk, and copies to the card")
      ->group("Output");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ExtrasError&) {
    Strings names;
    for (const CLI::Option* option : app.get_options()) {
      names.push_back(option->get_name());
    }
    const std::string unknown = app.remaining().front();
    throw bad_input("unknown option '{}'{}", unknown, did_you_mean(unknown, names));
  } catch (const CLI::ParseError& error) {
    throw bad_input("{}; --help lists the options", error.what());
  }
  const bool is_sgd = options.recipe.optimizer == Optimizer::sgd;
  if (app.count("--lr") == 0) {
    options.base_lr = is_sgd ? 0.05 : 0.002;
  }
  if (app.count("--weight-decay") == 0) {
    options.recipe.weight_decay = is_sgd ? 0.0005 : 0.01;
  }
  options.data.wants_images = options.model == "cnn" || contains(to_lower(options.model), "conv") ||
                              contains(to_lower(options.model), "pool");
  check_together(options);
  return options;
}

Recipe complete_recipe(const Options& options, size_t example_count) {
  Recipe recipe = options.recipe;
  const double steps_of_epochs =
      std::ceil(options.epochs * static_cast<double>(example_count) / recipe.batch_size);
  recipe.steps =
      options.steps.value_or(static_cast<int64_t>(std::min<double>(steps_of_epochs, most_steps)));
  recipe.lr = scaled_lr(options.base_lr, options.lr_scaling, recipe.batch_size,
                        options.base_batch.value_or(recipe.batch_size));
  recipe.warmup_steps =
      options.warmup_steps.value_or(recipe.schedule == Schedule::cosine ? recipe.steps / 20 : 0);
  return recipe;
}

std::string name_of(Optimizer optimizer) {
  return name_among(optimizer_names, optimizer);
}

std::string name_of(Schedule schedule) {
  return name_among(schedule_names, schedule);
}

std::string name_of(LrScaling scaling) {
  return name_among(scaling_names, scaling);
}

std::string name_of(Mode mode) {
  return name_among(mode_names, mode);
}

}  // namespace jobctl::trainer
