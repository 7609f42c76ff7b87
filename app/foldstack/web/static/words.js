// The labels that the web UI shows for the API's names.

export const TYPES = {
  number: "Number",
  category: "Category",
  boolean: "True or false",
  datetime: "Date",
  text: "Text",
};

export const METHODS = {
  auto: { label: "Automatic", meaning: "Tries many kinds of model and blends the best." },
  bagging: { label: "Bagging", meaning: "Averages one learner over resamples of the rows. Quick." },
  blend: { label: "Blend", meaning: "A weighted average of several learners." },
  stack: { label: "Stack", meaning: "A second model learns how to combine the learners." },
  select: { label: "Selection", meaning: "Keeps the one learner that scores best." },
};

export const METRICS = {
  roc_auc: {
    label: "ROC AUC",
    meaning: "How often a positive row is ranked above a negative one.",
  },
  average_precision: {
    label: "Average precision",
    meaning: "How many of the rows ranked highest are truly positive.",
  },
  log_loss: {
    label: "Log loss",
    isError: true,
    meaning: "How surprised the model is by the true class.",
  },
  accuracy: { label: "Accuracy", meaning: "The share of rows given the right class." },
  balanced_accuracy: {
    label: "Balanced accuracy",
    meaning: "The share given the right class, with every class counting equally.",
  },
  f1: { label: "F1", meaning: "Precision and recall in one number." },
  rmse: {
    label: "RMSE",
    isError: true,
    meaning: "The typical error, with large errors counting more.",
  },
  mae: { label: "MAE", isError: true, meaning: "The average size of an error." },
  r2: { label: "R²", meaning: "The share of the target's variance that the model explains." },
  pinball: {
    label: "Pinball loss",
    isError: true,
    meaning: "The error of a quantile, with one side counting more.",
  },
  poisson_deviance: { label: "Poisson deviance", isError: true, meaning: "The error of counts." },
  tweedie_deviance: {
    label: "Tweedie deviance",
    isError: true,
    meaning: "The error of amounts that are often zero.",
  },
  rmsle: { label: "RMSLE", isError: true, meaning: "The typical error on a log scale." },
  mape: { label: "MAPE", isError: true, meaning: "The average error as a share of the truth." },
};

export const WEIGHTS = {
  convex: "Positive, summing to 1",
  uniform: "All equal",
  greedy: "Greedy",
  nonnegative: "Positive",
  unconstrained: "Unconstrained",
};

export const TASKS = { classification: "A class", regression: "A number" };

export const DIRECTIONS = { increasing: "Only raises it", decreasing: "Only lowers it" };

export const ROLES = {
  predict: { label: "Predict", meaning: "It can only ask models for predictions." },
  read: { label: "Read", meaning: "It can also see datasets, jobs and models, and download them." },
  train: { label: "Train", meaning: "It can also upload, train and import, but not promote." },
  admin: { label: "Admin", meaning: "It can do everything, which includes making keys." },
};

/** This says what a model's baseline is the score of. */
export const BASELINES = {
  constant: "one constant answer",
  last_value: "repeating the last value",
  last_day: "repeating the last day",
  last_week: "repeating the last week",
  last_cycle: "repeating the last seasonal cycle",
};

/** This names the control that sets each field of a request. */
export const FIELDS = {
  target: "Target column",
  name: "Model name",
  method: "Method",
  task: "The target is",
  metric: "Metric",
  time_limit: "Seconds allowed",
  positive: "Class of interest",
  n_members: "Members",
  meta: "Second model",
  weights: "Weights",
  quantile: "Quantile",
  exposure: "Exposure column",
  monotone: "One-way effects",
  costs: "Costs of mistakes",
  "costs.false_positive": "False alarm",
  "costs.false_negative": "Missed case",
  horizon: "Steps ahead",
  "validation.time": "Time column",
  "validation.group": "Series or group column",
  "validation.kind": "Hold out rows at random",
  dataset_ids: "Add to the earlier rows",
  id_column: "Id column",
  actual_column: "Outcome column",
  sheet: "Sheet",
  dayfirst: "Dates",
  decimal: "Decimal mark",
  header: "First row",
  encoding: "Encoding",
  missing: "Missing values",
};

/** These are `[value, label]` for the reading options that have only two answers. */
export const ANSWERS = {
  dayfirst: [
    [true, "Day first: 31/01/2024"],
    [false, "Month first: 01/31/2024"],
  ],
  decimal: [
    [".", "Point: 1,234.5"],
    [",", "Comma: 1.234,5"],
  ],
  header: [
    [true, "Column names"],
    [false, "Data"],
  ],
};

export const answerLabel = (name, value) => new Map(ANSWERS[name]).get(value);

/** Returns `[value, label]` for each entry, to choose from. */
export function choicesOf(words) {
  return Object.entries(words).map(([value, word]) => [value, word.label ?? word]);
}
