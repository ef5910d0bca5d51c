"""Which class of ours stands in for which of scikit-learn's."""

import sklearn.cluster
import sklearn.naive_bayes
import sklearn.neighbors

from fastcrime import cluster, naive_bayes, neighbors

MODULES = {
    neighbors.KNeighborsClassifier: sklearn.neighbors,
    neighbors.NearestNeighbors: sklearn.neighbors,
    naive_bayes.CategoricalNB: sklearn.naive_bayes,
    naive_bayes.MultinomialNB: sklearn.naive_bayes,
    cluster.HDBSCAN: sklearn.cluster,
}
THEIRS = {ours: getattr(module, ours.__name__) for ours, module in MODULES.items()}
