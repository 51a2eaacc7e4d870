# Usage, from this folder: Rscript make_more.R
suppressMessages({library(survival); library(glmnet)})
source("../json17.R")
d <- read.csv("cohort.csv"); f <- read.csv("features.csv"); n <- nrow(d); E <- list()
d$patient <- (seq_len(n) - 1) %/% 3; d$fold <- (seq_len(n) - 1) %% 10 + 1
exact <- coxph.control(eps = 1e-13, toler.chol = 1e-14, iter.max = 100)

E$robust_se <- unname(sqrt(diag(vcov(coxph(Surv(months, relapse) ~ age + marker + stage, d, cluster = patient, control = exact)))))
E$ridge <- unname(coef(coxph(Surv(months, relapse) ~ age + ridge(marker, theta = 20, scale = FALSE) + offset(p_b), d, control = exact)))
s <- summary(survfit(Surv(months, factor(status, 0:2)) ~ 1, d), times = c(12, 36, 60))
E$aalen_johansen <- list(risk = s$pstate[, 2], se = s$std.err[, 2])
E$c_index_se_by_patient <- sqrt(concordance(Surv(months, relapse) ~ p_a, d, reverse = TRUE, cluster = patient)$var)
both <- concordance(coxph(Surv(months, relapse) ~ p_a, d), coxph(Surv(months, relapse) ~ p_b, d))
E$c_index_difference_se <- sqrt(drop(c(1, -1) %*% vcov(both) %*% c(1, -1)))
early <- transform(d, until = pmin(months, 36), cause = factor(status * (months <= 36), 0:2), score = log(-log(1 - p_a)))
weighted <- finegray(Surv(until, cause) ~ score, early, etype = "1")
E$fine_gray_slope <- unname(coef(coxph(Surv(fgstart, fgstop, fgstatus) ~ score, weighted, weights = fgwt, control = exact)))
line <- coxph(Surv(until, cause == 1) ~ score, early, robust = TRUE, control = exact)
E$line <- list(slope_se = sqrt(vcov(line)[1]), intercept = log(summary(survfit(line, newdata = data.frame(score = 0)), times = 36)$cumhaz))
early$bend <- Hmisc::rcspline.eval(early$score, knots = quantile(early$score, c(.1, .5, .9)))[, 1]
bent <- coxph(Surv(until, cause == 1) ~ score + bend, early, control = exact)
E$curve_ends <- unname(drop(1 - summary(survfit(bent, newdata = early[c(which.min(d$p_a), which.max(d$p_a)), ]), times = 36)$surv))

glmnet.control(fdev = 0, devmax = 1); lambda <- c(.12, .08, .05, .02, .01)
cv <- cv.glmnet(as.matrix(f[, -(1:3)]), Surv(f$months, f$relapse), family = "cox", lambda = lambda, foldid = d$fold, thresh = 1e-20, maxit = 1e8)
E$lasso_cv <- list(lambda = lambda, cvm = cv$cvm, cvsd = cv$cvsd)

x <- scale(as.matrix(f[, -(1:3)])) * sqrt(nrow(f) / (nrow(f) - 1)); theta <- ncol(x) / exp(seq(log(.03), log(10), length.out = 6))
E$ridge_path <- list(theta = theta, coef = lapply(theta, function(t) unname(coef(coxph(Surv(f$months, f$relapse) ~ ridge(x, theta = t, scale = FALSE), control = exact)))))
writeLines(json17(E), "expected_more.json")
