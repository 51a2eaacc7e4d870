# Splines and interactions, by rms. Rscript make_terms.R <dir>
suppressMessages(library(rms)); dir <- commandArgs(TRUE)[1]
source("json17.R")
d <- read.csv(file.path(dir, "cohort.csv")); d$enhancement <- factor(d$enhancement, c("low", "medium", "high"))
samples <- list(all = d$volume, first60 = d$volume[1:60], floored = pmax(d$volume, quantile(d$volume, 0.2)))
knots <- lapply(samples, function(x) lapply(setNames(nm = 3:7), function(k) attr(rcs(x, k), "parms")))
dd <- datadist(d); options(datadist = "dd")
fit <- lrm(y ~ rcs(bmi, 4) * nonseminoma + enhancement + age * radscore, d, eps = 1e-12, maxit = 50)
quartiles <- signif(quantile(d$bmi, c(0.75, 0.25)), 3)
effect <- function(...) with(contrast(fit, ...), c(Contrast, SE))
tests <- anova(fit)
writeLines(json17(list(
  knots = knots, basis = unclass(rcs(d$volume, 5))[1:8, ], coefficients = as.list(coef(fit)),
  risks = unname(predict(fit, type = "fitted"))[1:20],
  bmi_quartiles_in_nonseminoma = effect(list(bmi = quartiles[1], nonseminoma = 1), list(bmi = quartiles[2], nonseminoma = 1)),
  tests = list(name = trimws(rownames(tests)), chi_square = unname(tests[, "Chi-Square"]), df = unname(tests[, "d.f."]))
)), file.path(dir, "expected_terms.json"))
